       01  FEED-HEADER.
           05  REC-TYPE                PIC X.
           05  FILE-DATE               PIC 9(8).
           05  FILLER                  PIC X(191).
