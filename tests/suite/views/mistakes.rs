//! Mistakes in views, all of which are found before any data is read.

use insta::assert_snapshot;

use super::{on_file, rows, with_views};

#[test]
fn every_mistake_of_syntax_is_marked() {
    let views = r#"VIEW a READS transaction FROM FEED
  SELECTIF({TXN-TYPE} = 'PRM')
  COLUMN X PIC X(3) = "open
  COLUMN Y PIC 9 COMP3 = 1
  SELCTIF(1 = 1)
  IF 1 != 2 THEN COLUMN Z PIC X ENDIF
  WRITE(SOURCE=INPUT, DEST=PIP={p})
  LET d = 2026-02-30
ENDVIEW
VIEW b READS p
  FOR EACH s IN state
ENDVIEW
VIEW c READS transaction FROM weekley
ENDVIEW
VIEW d READS state
"#;
    assert_snapshot!(with_views(views, &[]).fails(12, "check"));
}

#[test]
fn every_mistake_of_name_or_type_is_marked() {
    let views = r#"VIEW a READS transaction
  LOOKUP pol IN polcy
  LOOKUP bal IN balance KEY({POLICY-NO}) ASOF {TXN-DATE}
  LOOKUP st IN state
  COLUMN A PIC X(3) = {AMOUNT}
  COLUMN B PIC 9(3) = {AMMOUNT} + {TXN-TYPE} + {pol.STATE} + {PAID}
  LET AMOUNT = 1
  LET r = ROUNDED(1.5)
  SET C = SUBSTRING({TXN-TYPE}, 1)
  IF AMOUNT > 0 THEN WRITE(SOURCE=INPUT) ENDIF
  WRITE(SOURCE=DATA)
ENDVIEW
VIEW b READS state
    LOOKUP pol IN policy BEFORE
  WRITE(SOURCE=INPUT, DEST=ENTITY={policy})
  SET TAX-RATE = 0
ENDVIEW
VIEW c READS term FROM ALL
  COLUMN A PIC X(3) SUM = "a"
  COLUMN B PIC 9(3) = {CEILING}
  COLUMN C PIC 9(Q) GROUP = {CEILING(4)}
ENDVIEW
"#;
    assert_snapshot!(with_views(views, &[]).fails(12, "check"));
}

#[test]
fn a_cycle_is_refused_with_its_views() {
    let views = "VIEW bystander READS accrual ENDVIEW
VIEW a READS balance FROM ALL RECORD accrual FROM INPUT WRITE(SOURCE=DATA, DEST=ENTITY={accrual}) ENDVIEW
VIEW b READS accrual WRITE(SOURCE=INPUT, DEST=PIPE={p}) ENDVIEW
VIEW c READS p WRITE(SOURCE=INPUT, DEST=ENTITY={balance}) ENDVIEW";
    let through_a_token = "VIEW a READS balance FROM ALL WRITE(SOURCE=INPUT, DEST=TOKEN={t}) WRITE(SOURCE=INPUT) ENDVIEW
VIEW b READS t LOOKUP x IN a ENDVIEW";
    let own_pipe = "VIEW a READS p WRITE(SOURCE=INPUT, DEST=PIPE={p}) ENDVIEW";
    let messages =
        [views, through_a_token, own_pipe].map(|views| with_views(views, &[]).fails(12, "check"));
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn requests_that_cannot_be_met_are_refused() {
    let views = r#"VIEW reader READS expense ENDVIEW
VIEW looker READS policy FROM ALL ONDEMAND LOOKUP e IN reader ENDVIEW
VIEW asker READS state ONDEMAND SELECTIF({STATE-CODE} = PARAM("state")) ENDVIEW"#;
    let sandbox = with_views(views, &[]);
    let lines = [
        "run --out o",
        "run --out o --view readr",
        "run --out o --view looker",
        "run --out o --view asker",
        "run --out o --view asker --param stat=NY",
        "run --out data/o --view asker --param state=NY",
        "roll --date 2026-03-04 --feed division=files/division.csv",
        "export accrual",
    ];
    assert_snapshot!(lines.map(|line| sandbox.fails(12, line)).concat());
}

#[test]
fn nesting_past_the_limit_is_refused_and_long_views_are_not() {
    let deep = 100_000;
    for body in [
        format!("SELECTIF({}1{} = 1)", "(".repeat(deep), ")".repeat(deep)),
        format!("SELECTIF({}1 = 1)", "NOT ".repeat(deep)),
        format!("LET x = {}1", "- ".repeat(deep)),
        "IF 1 = 1 THEN\n".repeat(deep),
    ] {
        let message = on_file("01 A PIC X.", "", &format!("VIEW v READS in\n{body}\nENDVIEW"))
            .fails(12, "check");
        assert!(message.contains("deeper than 32") && message.len() < 2000, "{message}");
    }
    let sum = " + 1".repeat(50_000);
    let branches = "ELSEIF 1 = 2 THEN\n".repeat(5000);
    let pipes: String = (0..200)
        .map(|n| {
            format!("VIEW w{n} READS p{n} WRITE(SOURCE=INPUT, DEST=PIPE={{p{}}}) ENDVIEW\n", n + 1)
        })
        .collect();
    let views = format!(
        "VIEW v READS p200 ENDVIEW {pipes} VIEW u READS in COLUMN N PIC 9(5) = 0{sum}
         IF 1 = 2 THEN {branches} ELSE WRITE(SOURCE=DATA, DEST=PIPE={{p0}}) ENDIF ENDVIEW"
    );
    assert_eq!(rows(&on_file("01 A PIC X.", "a", &views), ""), ["50000"]);
}
