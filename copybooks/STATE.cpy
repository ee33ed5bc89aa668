      * The sales region of each state.
       01  STATE-RECORD.
           05  STATE-CODE              PIC XX.
           05  REGION                  PIC X(8).
