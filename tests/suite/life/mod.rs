//! A master file's whole life: retention, erasure, amendment, what changed, and the fiscal calendar.

mod amend;
mod changes;
mod erase;
mod fiscal;
mod retention;

use crate::sandbox::Sandbox;

/// A snapshot of policies and their payments in ASCII. `policy` and `payment` are more lines of their tables.
fn insurer(repository: &str, policy: &str, payment: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let definition = format!(
        "[repository]\ncodepage = 'ascii'\n{repository}
[entity.policy]\ncopybook = 'policy.cpy'\nkind = 'snapshot'\nkey = ['ID']\neffective = 'SINCE'
deleted = {{ field = 'STATE', value = 'D' }}\nfeed.stamp = 'feed'\n{policy}
[entity.payment]\ncopybook = 'payment.cpy'\nkind = 'event'\nkey = ['ID']\n{payment}"
    );
    sandbox.write(
        "policy.cpy",
        "01 P. 05 ID PIC XX. 05 SINCE PIC 9(8). 05 STATE PIC X. 05 PLAN PIC X.",
    );
    sandbox.write("payment.cpy", "01 P. 05 ID PIC XX. 05 PAID PIC X(8). 05 AMOUNT PIC 99.");
    sandbox.write("keyroll.toml", definition).ok("init");
    sandbox
}

/// Writes records that spaces divide. `_` is a space within one.
fn write_records<'s>(sandbox: &'s Sandbox, name: &str, records: &str) -> &'s Sandbox {
    sandbox.write(name, records.replace(' ', "").replace('_', " "))
}

/// Rolls `date` with these records of policies and of payments, and returns the report.
fn roll(sandbox: &Sandbox, date: &str, policies: &str, payments: &str) -> serde_json::Value {
    write_records(sandbox, &format!("policy-{date}"), policies);
    write_records(sandbox, &format!("payment-{date}"), payments);
    sandbox.ok(&format!("roll --date {date} --feed policy=policy-{date} --feed payment=payment-{date} --report -")).json()
}

/// Records of 12 bytes, as [`write_records`] takes them.
fn spaced(bytes: &[u8]) -> String {
    let records: Vec<_> =
        bytes.chunks(12).map(|record| String::from_utf8_lossy(record).replace(' ', "_")).collect();
    records.join(" ")
}

fn exported(sandbox: &Sandbox, what: &str) -> String {
    spaced(&sandbox.ok(&format!("export {what}")).stdout)
}
