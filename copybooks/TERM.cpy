      * One year of a policy's cover.
       01  TERM-RECORD.
           05  POLICY-NO               PIC X(8).
           05  TERM-NO                 PIC 9(3)       COMP-3.
           05  EFFECTIVE-DATE          PIC 9(8)       COMP-3.
           05  PREMIUM                 PIC S9(7)V99   COMP-3.
           05  COVER-LIMIT             PIC S9(9)      COMP-3
                                       OCCURS 2 TIMES.
           05  FILLER                  PIC X(10).
