      * A policy's running totals.
       01  BALANCE-RECORD.
           05  POLICY-NO               PIC X(8).
           05  PAID                    PIC S9(11)V99  COMP-3.
           05  CLAIMED                 PIC S9(11)V99  COMP-3.
           05  LAST-POSTED             PIC 9(8).
