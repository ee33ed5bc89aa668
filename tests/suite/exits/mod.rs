//! Exits: in shared libraries through the command, and in `rust` through the library.

mod foreign;
mod rust;
mod supervision;

use std::process::Command;

use crate::bytes::{ebcdic, from_ebcdic};
use crate::sandbox::Sandbox;

fn compile(sandbox: &Sandbox, line: &str) {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["-I", concat!(env!("CARGO_MANIFEST_DIR"), "/include")]);
    assert!(command.current_dir(sandbox.path(".")).status().unwrap().success(), "{line}");
}

/// The entities of `fixtures/exits`, with `tables` after that of `posting`, and the feed `p`.
fn with_exit(tables: &str, views: &str) -> Sandbox {
    let sandbox = Sandbox::with_code("exits");
    let definition = sandbox.text("keyroll.toml");
    let entities = &definition[..definition.find("feed =").unwrap()];
    sandbox.write("keyroll.toml", format!("{entities}{tables}")).write("exits.view", views);
    sandbox.write("p", ebcdic("001A010001B020002A030")).ok("init");
    sandbox
}

const ROLL: &str = "roll --date 2026-03-02 --feed posting=p";
const THROUGH_X: &str =
    "VIEW v READS posting FROM FEED WRITE(SOURCE=INPUT, DEST=DEFAULT, USEREXIT={x}) ENDVIEW";

/// A view with the write exit `x`, whose calls run the C statements `body`.
fn with_c(body: &str, keys: &str) -> Sandbox {
    let sandbox =
        with_exit(&format!("[exit.x]\nkind = 'write'\nlibrary = 'x.so'\n{keys}"), THROUGH_X);
    let includes = ["<stdlib.h>", "<string.h>", "<unistd.h>", "\"keyroll_exit.h\""]
        .map(|name| format!("#include {name}\n"))
        .concat();
    let start = "c->exit_abi = KEYROLL_ABI; if (c->phase != KEYROLL_CALL) return 0;";
    sandbox
        .write("x.c", format!("{includes}int x(keyroll_call *c) {{ {start} {body}; return 0; }}"));
    compile(&sandbox, "cc -shared -fPIC -o x.so x.c");
    sandbox
}

fn exported(sandbox: &Sandbox, entity: &str) -> String {
    from_ebcdic(&sandbox.ok(&format!("export {entity}")).stdout)
}
