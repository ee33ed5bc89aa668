//! Several views of one feed that look into entities, post to a balance, and fill a pipe.

use fastrand::Rng;

/// The entities, all in the layout of [`Records`](super::records::Records).
pub fn entities(random: &mut Rng) -> String {
    let mut maybe = |setting| if random.bool() { setting } else { "" };
    let deleted = ", deleted = { field = 'C', value = '3' }";
    let master = [maybe(deleted), maybe(", feed.stamp = 'feed'")].concat();
    let balance = [maybe(deleted), maybe(", ignore = ['D1']")].concat();
    let kinds = [
        "'current'",
        "'current'",
        "'current', effective = 'D0', feed.stamp = 'roll'",
        "'snapshot', effective = 'D0', feed.stamp = 'roll'",
        "'snapshot', effective = 'D0', feed.stamp = 'feed'",
    ];
    let kind = random.choice(kinds).unwrap();
    format!(
        "entity.facts = {{ copybook = 'c', key = ['K'], kind = 'event', feed.max_rejects = 99 }}
        entity.master = {{ copybook = 'c', key = ['K'], kind = 'snapshot', effective = 'D0'{master} }}
        entity.balance = {{ copybook = 'c', key = ['K'], kind = {kind}{balance} }}"
    )
}

pub fn views(random: &mut Rng) -> String {
    let mut text = String::new();
    for number in 0..random.u8(2..6) {
        let selections =
            ["", "SELECTIF({C} < 3)\n", "SELECTIF({C} < 3)\n", "SKIPIF({D1} > 20260000)\n"];
        let selection = random.choice(selections).unwrap();
        let body = match random.u8(..8) {
            0..3 => posting(random),
            3 => "IF {C} = 1 AND {D0} = {D1} THEN REJECT(\"same\") ENDIF".into(),
            _ => report(random, number),
        };
        text += &format!("VIEW v{number} READS facts FROM FEED\n{selection}{body}\nENDVIEW\n");
    }
    text + "VIEW accepted READS balance FROM FEED ENDVIEW\nVIEW kept READS balance FROM ALL ENDVIEW"
}

/// The changes are few and small, so that a balance often returns to what is stored.
fn posting(random: &mut Rng) -> String {
    let changes = [
        "SET C = {C}",
        "SET D1 = {D1}",
        "SET D0 = {D0}",
        "SET E(1) = MOD({old.E(1)} + {C}, 3)",
        "IF {C} = 1 THEN SET J = \"A\" ELSE SET J = {J} ENDIF",
        "IF {C} = 2 THEN WRITE(SOURCE=DATA, DEST=ENTITY={balance}) LOOKUP old IN balance ENDIF",
    ];
    let changes: Vec<_> = changes.into_iter().filter(|_| random.bool()).collect();
    format!(
        "LOOKUP old IN balance
        IF ISFOUND({{old}}) THEN RECORD balance FROM old ELSE RECORD balance FROM INPUT ENDIF
        {}
        WRITE(SOURCE=DATA, DEST=ENTITY={{balance}})
        LOOKUP new IN balance
        RECORD balance FROM new
        WRITE(SOURCE=DATA, DEST=FILE={{posted}})",
        changes.join("\n")
    )
}

fn report(random: &mut Rng, number: u8) -> String {
    let searches = [
        "master ASOF {D0}",
        "master ASOF {D0}",
        "master ASOF {D1}",
        "master",
        "balance",
        "by-number KEY({K}) ASOF {D1}",
    ];
    let mut text = format!("LOOKUP a IN {}\n", random.choice(searches).unwrap());
    let more = [
        "SKIPIF({a.C} = 2)",
        "IF {C} = 2 THEN LOOKUP a IN master ASOF {a.D1} ENDIF",
        "FOR EACH own IN master SKIPIF({own.D1} = {D1} AND {C} = 1) LET n = {n} + {own.C} ENDFOR",
        "FOR EACH other IN facts IF {other.C} = {a.C} THEN LET n = {n} + 1 ENDIF ENDFOR",
    ];
    text += "LOOKUP b IN by-text KEY({a.J})\nLET n = 0\n";
    let is_of_master = text.contains("IN master");
    for statement in more.into_iter().filter(|own| is_of_master || !own.contains("LOOKUP")) {
        text += &format!("{}\n", if random.u8(..3) == 0 { statement } else { "" });
    }
    let [group, sum] = if random.bool() { ["GROUP", "SUM"] } else { ["", ""] };
    text += &format!(
        "COLUMN SINCE PIC 9(8) {group} = {{a.D0}}
        COLUMN WORD PIC X(20) {group} = {{b.T0}}
        COLUMN TURNS PIC 9(5) {sum} = {{n}} + {{a.C}}\n"
    );
    if random.u8(..3) == 0 {
        let extent = random.choice(["", "PER KEY"]).unwrap();
        text += &format!(
            "KEEP seen PIC 9(5) {extent} LET seen = {{seen}} + {{a.C}}
            COLUMN SO-FAR PIC 9(9) {sum} = {{seen}}\n"
        );
    }
    if sum.is_empty() && random.bool() {
        text += &format!(
            "WRITE(SOURCE=DATA, DEST=PIPE={{p{number}}})
            SET TURNS = {{TURNS}} + 1
            WRITE(SOURCE=DATA, DEST=PIPE={{p{number}}})
            ENDVIEW VIEW odd{number} READS p{number} SELECTIF(MOD({{TURNS}}, 2) = 1)
            ENDVIEW VIEW sum{number} READS p{number} COLUMN ALL-TURNS PIC 9(9) SUM = {{TURNS}}"
        );
    }
    text
}
