//! What `check` says of views that are wrong, or almost surely not what was meant.

use super::on_file;
use crate::sandbox::Sandbox;

fn with_body(body: &str) -> Sandbox {
    let copybook = "01 IN. 05 G PIC XX. 05 N PIC 9. 05 DUE-DATE PIC 9(8). 01 OTHER. 05 M PIC 9.";
    on_file(copybook, "", &format!("VIEW v READS in\n{body}\nENDVIEW"))
}

#[test]
fn each_trap_gets_a_warning_and_its_cure_gets_none() {
    let traps = [
        (
            "COLUMN D PIC 9(8) = {DUE-DATE} + 30",
            "ADDDAYS",
            "COLUMN D PIC 9(8) = ADDDAYS({DUE-DATE}, 30)",
        ),
        (
            "SKIPIF(RUNDAY() - {DUE-DATE} > 9)",
            "DAYSBETWEEN",
            "SKIPIF(DAYSBETWEEN({DUE-DATE}, RUNDAY()) > 9)",
        ),
        ("SKIPIF({G} BEGINS_WITH \"\\XC1\")", "X\"C1\"", "SKIPIF({G} BEGINS_WITH X\"C1\")"),
        ("SKIPIF({G} = \"ABC\")", "never equals", "SKIPIF({G} = \"AB \")"),
        ("SKIPIF({G} LIKE \"A*\")", "`%`", "SKIPIF({G} LIKE \"A%\")"),
        ("COLUMN C PIC 9 = 10", "does not fit", "COLUMN C PIC 99 = 10"),
        (
            "KEEP k PIC 9 LET k = {k} + 1 IF {N} = 1 THEN REJECT(\"x\") ENDIF",
            "does not undo",
            "IF {N} = 1 THEN REJECT(\"x\") ENDIF ENDVIEW VIEW w READS in KEEP k PIC 9 LET k = {k} + 1",
        ),
        (
            "COLUMN C PIC 9 AT END SET C = 1 ENDAT",
            "nothing comes",
            "COLUMN C PIC 9 AT END SET C = 1 WRITE(SOURCE=DATA) ENDAT",
        ),
        (
            "RECORD in SET N = 1 SET DUE-DATE = {in.N} WRITE(SOURCE=DATA)",
            "not the RECORD",
            "RECORD in SET N = 1 SET DUE-DATE = {N} WRITE(SOURCE=DATA)",
        ),
        (
            "RECORD in AS OTHER SET N = 1 WRITE(SOURCE=DATA)",
            "another 01",
            "RECORD in AS OTHER SET M = 1 WRITE(SOURCE=DATA)",
        ),
        ("LET x = 1", "nothing reads", "LET x = 1 SKIPIF({x} = {N})"),
        (
            "KEEP k PIC 9 SKIPIF({k} = 1)",
            "no LET changes",
            "KEEP k PIC 9 SKIPIF({k} = 1) LET k = 1",
        ),
        (
            "PARAGRAPH p SKIPIF({N} = 1) ENDPARAGRAPH",
            "nothing performs",
            "PERFORM p PARAGRAPH p SKIPIF({N} = 1) ENDPARAGRAPH",
        ),
    ];
    for (trap, said, cure) in traps {
        let warning = with_body(trap).ok("check").stderr;
        assert!(warning.contains(said) && warning.contains("v.view, line 2"), "{trap}\n{warning}");
        assert_eq!(with_body(cure).ok("check").stderr, "", "{cure}");
    }
}

#[test]
fn mistakes_with_state_and_order_are_refused_with_their_lines() {
    let mistakes = [
        "KEEP k PIC 9 PER KEY LET k = 1",
        "KEEP k PIC 9 KEEP k PIC X",
        "KEEP N PIC 9 LET N = 1",
        "KEEP k PIC 9 = {N}",
        "KEEP k PIC 9 LET k = 1 AT BREAK {k} ENDAT",
        "IF {N} = 1 THEN KEEP k PIC 9 ENDIF",
        "AT END REJECT(\"late\") ENDAT",
        "PERFORM prnt PARAGRAPH print ENDPARAGRAPH",
        "PERFORM p PARAGRAPH p PERFORM p ENDPARAGRAPH",
        "RECORD in AS HEAD WRITE(SOURCE=DATA)",
        "ORDER BY GG",
        "COLUMN T PIC X(9) = DATETEXT({DUE-DATE}, \"CCYY-QQ\")",
        "COLUMN T PIC X(9) = FORMAT({N}, \"XX\")",
    ];
    let messages = mistakes.map(|body| with_body(body).fails(12, "check"));
    assert!(messages.iter().all(|message| message.contains("v.view:2")));
    insta::assert_snapshot!(messages.join("\n"));
}
