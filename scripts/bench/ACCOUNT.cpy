      * The benchmark's record: 200 bytes in 20 fields, of which 8 are
      * text, 4 zoned, 5 packed and 3 binary.
       01  ACCOUNT.
           05  ACCOUNT-NO              PIC X(12).
           05  EFFECTIVE-DATE          PIC 9(8).
           05  HOLDER                  PIC X(30).
           05  STREET                  PIC X(36).
           05  CITY                    PIC X(20).
           05  STATE                   PIC XX.
           05  STATUS-CODE             PIC X.
           05  PRODUCT                 PIC X(8).
           05  REMARK                  PIC X(24).
           05  BRANCH                  PIC 9(5).
           05  OPENED                  PIC 9(8).
           05  RATE                    PIC S9(2)V9(3).
           05  BALANCE                 PIC S9(11)V99  COMP-3.
           05  CREDIT-LIMIT            PIC S9(9)V99   COMP-3.
           05  INTEREST                PIC S9(7)V99   COMP-3.
           05  FEES                    PIC S9(7)V99   COMP-3.
           05  OVERDUE                 PIC S9(5)V99   COMP-3.
           05  POSTINGS                PIC S9(4)      COMP.
           05  AGENT                   PIC 9(9)       COMP.
           05  CUSTOMER                PIC S9(15)     COMP.
