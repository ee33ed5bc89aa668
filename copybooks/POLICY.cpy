      * A policy, as the source system sends it every night.
       01  POLICY-RECORD.
           05  POLICY-NO               PIC X(8).
           05  EFFECTIVE-DATE          PIC 9(8).
           05  STATUS                  PIC X.
               88  IN-FORCE            VALUE 'A'.
               88  CANCELLED           VALUE 'D'.
           05  HOLDER                  PIC X(24).
           05  STATE                   PIC XX.
           05  PRODUCT                 PIC X(4).
           05  EXTRACT-TIME            PIC 9(6).
           05  FILLER                  PIC X(27).
