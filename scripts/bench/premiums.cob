      *> Commission by region, with each policy as it stood on the transaction's date. It is tuned for
      *> GnuCOBOL: it reads blocks of records, compares keys and dates as
      *> bytes, finds a state's region by direct index, and keeps binary totals. For each region it
      *> prints the name in EBCDIC, the sum in cents and the count.
      *>
      *> The environment names the files (DD_POLICY, DD_TXN, DD_STATE).
       IDENTIFICATION DIVISION.
       PROGRAM-ID. PREMIUMS.
       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT POLICIES ASSIGN TO "POLICY" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
           SELECT TXNS ASSIGN TO "TXN" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
           SELECT STATES ASSIGN TO "STATE" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
       DATA DIVISION.
       FILE SECTION.
       FD POLICIES.
       01 POLICY-BLOCK.
          05 POLICY-ENTRY OCCURS 3200 INDEXED BY P.
             10 POLICY-NO PIC X(8).
             10 POLICY-DATE PIC X(8).
             10 FILLER PIC X(25).
             10 POLICY-STATE PIC X(2).
             10 FILLER PIC X(37).
       FD TXNS.
       01 TXN-BLOCK.
          05 TXN-ENTRY OCCURS 6400 INDEXED BY T.
             10 TXN-NO PIC X(8).
             10 TXN-DATE PIC X(8).
             10 TXN-TYPE PIC X(3).
             10 TXN-AMOUNT PIC S9(11) COMP-3.
             10 FILLER PIC X(15).
       FD STATES.
       01 STATE-RECORD.
          05 STATE-CODE PIC X(2).
          05 STATE-REGION PIC X(8).
       WORKING-STORAGE SECTION.
       01 IO-STATUS PIC XX.
       01 NO-MORE PIC X(8) VALUE HIGH-VALUES.
       01 PREMIUM-TYPE PIC X(3) VALUE X"D7D9D4".
       01 STATE-WORD VALUE LOW-VALUES.
          05 STATE-KEY PIC X(2).
          05 FILLER PIC X(2).
       01 STATE-NUMBER REDEFINES STATE-WORD BINARY-LONG.
       01 IN-FORCE-NO PIC X(8) VALUE LOW-VALUES.
       01 STATE-TABLE.
          05 REGION-OF BINARY-LONG OCCURS 65536.
       01 COMMISSION-CENTS BINARY-DOUBLE.
       01 REGION-COUNT USAGE INDEX.
       01 REGION-TABLE.
          05 REGION OCCURS 100 INDEXED BY R.
             10 REGION-NAME PIC X(8) VALUE LOW-VALUES.
             10 REGION-CENTS BINARY-DOUBLE VALUE 0.
             10 REGION-ITEMS BINARY-LONG VALUE 0.
       PROCEDURE DIVISION.
           OPEN INPUT POLICIES TXNS STATES
           PERFORM READ-STATES
           PERFORM READ-POLICIES
           PERFORM READ-TXNS
           PERFORM UNTIL TXN-NO (T) = NO-MORE
               IF TXN-TYPE (T) = PREMIUM-TYPE
                   PERFORM ADD-PREMIUM
               END-IF
               SET T UP BY 1
               IF T > 6400
                   PERFORM READ-TXNS
               END-IF
           END-PERFORM
           PERFORM VARYING R FROM 1 BY 1 UNTIL R > REGION-COUNT
               DISPLAY REGION-NAME (R) " " REGION-CENTS (R) " " REGION-ITEMS (R)
           END-PERFORM
           CLOSE POLICIES TXNS STATES
           STOP RUN.

      *> Both files are in order of policy and date, so the version in force is the last one passed.
       ADD-PREMIUM.
           PERFORM UNTIL POLICY-ENTRY (P) (1:16) > TXN-ENTRY (T) (1:16)
               MOVE POLICY-NO (P) TO IN-FORCE-NO
               MOVE POLICY-STATE (P) TO STATE-KEY
               SET R TO REGION-OF (STATE-NUMBER)
               SET P UP BY 1
               IF P > 3200
                   PERFORM READ-POLICIES
               END-IF
           END-PERFORM
           IF IN-FORCE-NO = TXN-NO (T)
               IF TXN-AMOUNT (T) > 250000
                   COMPUTE COMMISSION-CENTS ROUNDED = TXN-AMOUNT (T) * 0.075
               ELSE
                   COMPUTE COMMISSION-CENTS ROUNDED = TXN-AMOUNT (T) * 0.125
               END-IF
               ADD COMMISSION-CENTS TO REGION-CENTS (R)
               ADD 1 TO REGION-ITEMS (R)
           END-IF.

       READ-STATES.
           SET REGION-COUNT TO 0
           READ STATES
           PERFORM UNTIL IO-STATUS NOT = "00"
               PERFORM VARYING R FROM 1 BY 1
                   UNTIL R > REGION-COUNT OR REGION-NAME (R) = STATE-REGION
                   CONTINUE
               END-PERFORM
               IF R > REGION-COUNT
                   SET REGION-COUNT TO R
                   MOVE STATE-REGION TO REGION-NAME (R)
               END-IF
               MOVE STATE-CODE TO STATE-KEY
               SET REGION-OF (STATE-NUMBER) TO R
               READ STATES
           END-PERFORM.

      *> A short last block leaves the rest of its area as it was, and high-values end the file.
       READ-POLICIES.
           MOVE HIGH-VALUES TO POLICY-BLOCK
           READ POLICIES
           SET P TO 1.

       READ-TXNS.
           MOVE HIGH-VALUES TO TXN-BLOCK
           READ TXNS
           SET T TO 1.
