      * The shares of a premium that go to the agent and to the state.
       01  RATE-RECORD.
           05  PRODUCT                 PIC X(4).
           05  COMMISSION              PIC SV9(5)     COMP-3.
           05  TAX                     PIC SV9(5)     COMP-3.
