      * The argument of a keyroll exit, for GnuCOBOL on a 64-bit system.
      * keyroll_exit.h explains each field. Answer in RETURN-CODE.
       01  KEYROLL-CALL.
           05  KEYROLL-ABI             BINARY-LONG.
           05  KEYROLL-EXIT-ABI        BINARY-LONG.
               88  KEYROLL-THIS-ABI    VALUE 1.
           05  KEYROLL-KIND            BINARY-LONG.
           05  KEYROLL-PHASE           BINARY-LONG.
               88  KEYROLL-OPENING     VALUE 1.
               88  KEYROLL-CALLING     VALUE 2.
               88  KEYROLL-CLOSING     VALUE 3.
           05  KEYROLL-DATE            BINARY-LONG.
           05  KEYROLL-REPEAT          BINARY-LONG.
           05  KEYROLL-ACTION          BINARY-LONG.
               88  KEYROLL-DELETE      VALUE 1.
               88  KEYROLL-UPDATE      VALUE 2.
           05  KEYROLL-RECORD-LEN      BINARY-LONG.
           05  KEYROLL-PARAMETER-LEN   BINARY-LONG.
           05  FILLER                  BINARY-LONG.
           05  KEYROLL-STATE           USAGE POINTER.
           05  KEYROLL-RECORD          USAGE POINTER.
           05  KEYROLL-PARAMETER       USAGE POINTER.
           05  KEYROLL-GET             USAGE PROGRAM-POINTER.
           05  KEYROLL-INSERT          USAGE PROGRAM-POINTER.
           05  FILLER                  USAGE POINTER.
           05  KEYROLL-ENTITY          PIC X(72).
           05  KEYROLL-MESSAGE         PIC X(256).
