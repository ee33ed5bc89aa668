       01  FEED-TRAILER.
           05  REC-TYPE                PIC X.
           05  REC-COUNT               PIC 9(9).
           05  TOTAL-AMOUNT            PIC S9(15)V99.
           05  TOTAL-FEE               PIC S9(15)V99.
           05  FILLER                  PIC X(156).
