use insta::assert_snapshot;

use super::{insurer, roll};
use crate::sandbox::Sandbox;

fn moved_into(sandbox: &Sandbox, date: &str) -> String {
    roll(sandbox, date, "", "")["moved_into"].as_str().unwrap_or("nothing").to_owned()
}

fn periods(sandbox: &Sandbox, days: &[&str]) -> String {
    let view = "VIEW periods READS payment FROM FEED COLUMN Y PIC 9999 = FISCALYEAR(DATE({PAID})) COLUMN M PIC 99 = FISCALMONTH(DATE({PAID})) ENDVIEW";
    sandbox.write("days", days.iter().map(|day| format!("P1{day}00")).collect::<String>());
    sandbox
        .write("periods.view", view)
        .ok("query periods.view --feed payment=days")
        .text()
        .replace('\n', " ")
}

#[test]
fn a_year_that_starts_in_april_ends_in_march() {
    let sandbox = insurer("year_starts = 'april'", "", "");
    let moves = ["2025-12-31", "2026-01-01", "2026-03-31", "2026-04-01"]
        .map(|date| moved_into(&sandbox, date));
    assert_eq!(moves, ["nothing", "annual", "annual", "history"]);
    assert_eq!(
        periods(&sandbox, &["20260101", "20260331", "20260401", "20261231"]),
        "Y,M 2026,10 2026,12 2027,1 2027,9 "
    );
    assert_eq!(periods(&insurer("", "", ""), &["20260101", "20261231"]), "Y,M 2026,1 2026,12 ");
}

#[test]
fn listed_dates_close_the_months() {
    let sandbox = insurer("# calendar", "", "");
    sandbox.write("ends.txt", "# 4-4-5\r\n2025-11-22\r\n2026-01-03\r\n\r\n2026-01-31  # January\r\n2026-02-28\r\n2026-04-04");
    sandbox.edit("keyroll.toml", "# calendar", "month_ends = 'ends.txt'");
    let dates =
        ["2025-12-30", "2026-01-02", "2026-01-04", "2026-01-05", "2026-03-31", "2026-04-01"];
    assert_eq!(
        dates.map(|date| moved_into(&sandbox, date)),
        ["nothing", "nothing", "history", "monthly", "annual", "nothing"]
    );
    assert_eq!(
        periods(&sandbox, &["20251101", "20260103", "20260104", "20260404"]),
        "Y,M 2025,11 2025,12 2026,1 2026,3 "
    );

    let mut messages = sandbox.fails(12, "roll --date 2026-04-06");
    messages +=
        &sandbox.write("days", "P12025100100").fails(8, "query periods.view --feed payment=days");
    sandbox.edit("ends.txt", "2026-04-04", "2026-04-04\n2026-05-02").ok("roll --date 2026-04-06");
    messages += &sandbox.edit("ends.txt", "2026-02-28", "").fails(12, "check");
    messages += &sandbox
        .write("ends.txt", "31/01/2026")
        .edit("keyroll.toml", "month_ends", "year_starts = 'spring'\nmonth_ends")
        .fails(12, "check");
    assert_snapshot!(messages);
}
