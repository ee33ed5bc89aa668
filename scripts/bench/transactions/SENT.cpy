      * A transaction as it is sent, also 200 bytes. STORED.cpy has
      * another order, drops REC-TYPE and TERMINAL-ID, adds AUDIT-CODE,
      * has other widths for MERCHANT and REMARK, and other forms for
      * TELLER, AMOUNT, FEE and TAX.
       01  SENT-TRANSACTION.
           05  REC-TYPE                PIC X.
           05  BRANCH                  PIC 9(5).
           05  TELLER                  PIC 9(9).
           05  ACCOUNT-NO              PIC X(12).
           05  CUSTOMER                PIC S9(15)     COMP.
           05  POSTED-DATE             PIC 9(8).
           05  VALUE-DATE              PIC 9(8).
           05  SEQUENCE-NO             PIC 9(4).
           05  TXN-CODE                PIC X(3).
           05  CHANNEL                 PIC X(4).
           05  STATUS-CODE             PIC X.
           05  CURRENCY-CODE           PIC X(3).
           05  AMOUNT                  PIC S9(11)V99.
           05  FEE                     PIC S9(7)V99.
           05  TAX                     PIC S9(7)V99   COMP-3.
           05  RATE                    PIC S9(2)V9(3).
           05  BALANCE                 PIC S9(11)V99  COMP-3.
           05  TERMINAL-ID             PIC X(8).
           05  MERCHANT                PIC X(40).
           05  CITY                    PIC X(20).
           05  STATE                   PIC XX.
           05  REMARK                  PIC X(25).
