      * Money in (positive) or out (negative).
       01  TXN-RECORD.
           05  POLICY-NO               PIC X(8).
           05  TXN-DATE                PIC 9(8).
           05  TXN-TYPE                PIC X(3).
               88  PREMIUM-PAID        VALUE 'PRM'.
               88  CLAIM-PAID          VALUE 'CLM'.
           05  AMOUNT                  PIC S9(9)V99   COMP-3.
           05  TXN-REF                 PIC 9(9)       COMP.
           05  FILLER                  PIC X(11).
