      *> A match-merge of five files of 200-byte records, tuned for GnuCOBOL: it moves a block of
      *> records with each READ and WRITE, keeps native binary subscripts, and compares keys in
      *> place. It writes to OUT the same bytes as `keyroll merge`: ties go to the earlier file.
      *>
      *> The environment names the files (DD_IN1 to DD_IN5, DD_OUT).
       IDENTIFICATION DIVISION.
       PROGRAM-ID. MATCHMRG.
       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT IN1 ASSIGN TO "IN1" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
           SELECT IN2 ASSIGN TO "IN2" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
           SELECT IN3 ASSIGN TO "IN3" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
           SELECT IN4 ASSIGN TO "IN4" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
           SELECT IN5 ASSIGN TO "IN5" ORGANIZATION SEQUENTIAL FILE STATUS IO-STATUS.
           SELECT OUT ASSIGN TO "OUT" ORGANIZATION SEQUENTIAL.
           SELECT TAIL ASSIGN TO "OUT" ORGANIZATION SEQUENTIAL.
       DATA DIVISION.
       FILE SECTION.
       FD IN1. 01 IN1-BLOCK PIC X(256000).
       FD IN2. 01 IN2-BLOCK PIC X(256000).
       FD IN3. 01 IN3-BLOCK PIC X(256000).
       FD IN4. 01 IN4-BLOCK PIC X(256000).
       FD IN5. 01 IN5-BLOCK PIC X(256000).
       FD OUT.
       01 OUT-BLOCK.
          05 OUT-RECORD PIC X(200) OCCURS 1280.
       FD TAIL. 01 TAIL-RECORD PIC X(200).
       WORKING-STORAGE SECTION.
       01 IO-STATUS PIC XX.
       01 HEADS.
          05 HEAD OCCURS 5 INDEXED BY F, LOWEST.
             10 HEAD-KEY PIC X(12).
             10 HEAD-AT USAGE POINTER.
             10 HEAD-LEFT USAGE INDEX.
       01 OUT-COUNT USAGE INDEX.
       01 I USAGE INDEX.
       01 NO-MORE PIC X(12) VALUE HIGH-VALUES.
       LINKAGE SECTION.
       01 IN-RECORD.
          05 IN-KEY PIC X(12).
          05 FILLER PIC X(188).
       PROCEDURE DIVISION.
           OPEN INPUT IN1 IN2 IN3 IN4 IN5 OUTPUT OUT
           SET OUT-COUNT TO 0
           PERFORM READ-BLOCK VARYING LOWEST FROM 1 BY 1 UNTIL LOWEST > 5
           PERFORM FOREVER
               SET LOWEST TO 1
               PERFORM VARYING F FROM 2 BY 1 UNTIL F > 5
                   IF HEAD-KEY (F) < HEAD-KEY (LOWEST)
                       SET LOWEST TO F
                   END-IF
               END-PERFORM
               IF HEAD-KEY (LOWEST) = NO-MORE
                   EXIT PERFORM
               END-IF
               SET ADDRESS OF IN-RECORD TO HEAD-AT (LOWEST)
               SET OUT-COUNT UP BY 1
               MOVE IN-RECORD TO OUT-RECORD (OUT-COUNT)
               IF OUT-COUNT = 1280
                   WRITE OUT-BLOCK
                   SET OUT-COUNT TO 0
               END-IF
               SET HEAD-LEFT (LOWEST) DOWN BY 1
               IF HEAD-LEFT (LOWEST) = 0
                   PERFORM READ-BLOCK
               ELSE
                   SET HEAD-AT (LOWEST) UP BY 200
                   PERFORM TAKE-KEY
               END-IF
           END-PERFORM
           CLOSE IN1 IN2 IN3 IN4 IN5 OUT
           OPEN EXTEND TAIL
           PERFORM VARYING I FROM 1 BY 1 UNTIL I > OUT-COUNT
               WRITE TAIL-RECORD FROM OUT-RECORD (I)
           END-PERFORM
           CLOSE TAIL
           STOP RUN.

      *> A short last block leaves the rest of its area as it was, so each key there is first set
      *> to high-values, which then ends the file.
       READ-BLOCK.
           EVALUATE LOWEST
               WHEN 1 SET HEAD-AT (LOWEST) TO ADDRESS OF IN1-BLOCK
               WHEN 2 SET HEAD-AT (LOWEST) TO ADDRESS OF IN2-BLOCK
               WHEN 3 SET HEAD-AT (LOWEST) TO ADDRESS OF IN3-BLOCK
               WHEN 4 SET HEAD-AT (LOWEST) TO ADDRESS OF IN4-BLOCK
               WHEN 5 SET HEAD-AT (LOWEST) TO ADDRESS OF IN5-BLOCK
           END-EVALUATE
           SET ADDRESS OF IN-RECORD TO HEAD-AT (LOWEST)
           PERFORM 1280 TIMES
               MOVE NO-MORE TO IN-KEY
               SET ADDRESS OF IN-RECORD UP BY 200
           END-PERFORM
           EVALUATE LOWEST
               WHEN 1 READ IN1
               WHEN 2 READ IN2
               WHEN 3 READ IN3
               WHEN 4 READ IN4
               WHEN 5 READ IN5
           END-EVALUATE
           SET HEAD-LEFT (LOWEST) TO 1280
           PERFORM TAKE-KEY.

       TAKE-KEY.
           SET ADDRESS OF IN-RECORD TO HEAD-AT (LOWEST)
           MOVE IN-KEY TO HEAD-KEY (LOWEST).
