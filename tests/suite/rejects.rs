//! A record that a view rejects is rejected everywhere.

use crate::sandbox::Sandbox;

const ROLL: &str = "roll --date 2026-03-03 --feed daily=f";
const SCREEN: &str = "IF {N} = 9 THEN REJECT(\"too large\") ENDIF";

fn with_views(views: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 05 N PIC 9.");
    let definition = "repository = { codepage = 'ascii', views = ['v'] }
        file.daily = { copybook = 'c.cpy', max_rejects = 1 }
        entity.posting = { copybook = 'c.cpy', kind = 'event', key = ['K'] }
        entity.account = { copybook = 'c.cpy', kind = 'current', key = ['K'], feed = { contents = 'full', max_deletes = '100%' } }";
    sandbox
        .write("keyroll.toml", definition)
        .write("v", views.replace("SCREEN", SCREEN))
        .write("f", "A1B9C3")
        .ok("init");
    sandbox
}

#[test]
fn it_is_not_posted_by_an_earlier_write_an_earlier_view_or_a_later_phase() {
    let post = "WRITE(SOURCE=INPUT, DEST=ENTITY={posting})";
    let arrangements = [
        "VIEW v READS daily POST SCREEN ENDVIEW",
        "VIEW early READS daily POST ENDVIEW VIEW v READS daily SCREEN ENDVIEW",
        "VIEW v READS daily SCREEN COLUMN TOTAL PIC 99 SUM = {N} ENDVIEW
         VIEW later READS daily LOOKUP s IN v SELECTIF({s.TOTAL} > 0) POST ENDVIEW",
        "VIEW v READS daily WRITE(SOURCE=INPUT, DEST=DEFAULT) SCREEN ENDVIEW VIEW later READS v POST ENDVIEW",
    ];
    for views in arrangements {
        let sandbox = with_views(&views.replace("POST", post));
        sandbox.run(ROLL).exits(4);
        assert_eq!(sandbox.text("out/2026-03-03/daily.rejects.dat"), "B9", "{views}");
        assert_eq!(sandbox.ok("export posting").text(), "A1C3", "{views}");
    }
}

#[test]
fn behind_an_output_or_a_pipe_it_still_suspends_a_full_feeds_deletions() {
    for destination in ["FILE={clean}", "PIPE={clean}"] {
        let sandbox = with_views(&format!(
            "VIEW v READS daily SCREEN WRITE(SOURCE=INPUT, DEST={destination}) ENDVIEW
             VIEW build READS clean WRITE(SOURCE=INPUT, DEST=ENTITY={{account}}) ENDVIEW"
        ));
        sandbox.write("good", "A1B2C3").ok("roll --date 2026-03-02 --feed daily=good");
        assert!(sandbox.run(ROLL).exits(4).text().contains("deletions are suspended"));
        assert_eq!(sandbox.ok("export account").text(), "A1B2C3");
    }
}
