      * A transaction as it is stored: 200 bytes in 21 fields, of which
      * 10 are text, 5 zoned, 4 packed and 2 binary.
       01  STORED-TRANSACTION.
           05  ACCOUNT-NO              PIC X(12).
           05  POSTED-DATE             PIC 9(8).
           05  SEQUENCE-NO             PIC 9(4).
           05  TXN-CODE                PIC X(3).
           05  STATUS-CODE             PIC X.
           05  CHANNEL                 PIC X(4).
           05  CURRENCY-CODE           PIC X(3).
           05  MERCHANT                PIC X(32).
           05  CITY                    PIC X(20).
           05  STATE                   PIC XX.
           05  REMARK                  PIC X(50).
           05  BRANCH                  PIC 9(5).
           05  VALUE-DATE              PIC 9(8).
           05  RATE                    PIC S9(2)V9(3).
           05  AMOUNT                  PIC S9(11)V99  COMP-3.
           05  FEE                     PIC S9(7)V99   COMP-3.
           05  TAX                     PIC S9(5)V99   COMP-3.
           05  BALANCE                 PIC S9(11)V99  COMP-3.
           05  TELLER                  PIC 9(9)       COMP.
           05  CUSTOMER                PIC S9(15)     COMP.
           05  AUDIT-CODE              PIC X(8).
