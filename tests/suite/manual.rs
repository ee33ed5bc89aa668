//! The manual's commands work, and print what it says. A `text` block after an `sh` block is all
//! that the commands print.

use std::fs;
use std::path::Path;

use crate::bytes::ebcdic;
use crate::sandbox::Sandbox;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(PROJECT).join(name)).unwrap()
}

/// Runs a page's commands, but for cargo's, and returns how many blocks that was.
fn follow(name: &str, sandbox: &Sandbox) -> usize {
    let text = page(name);
    let blocks: Vec<_> = text.split("```").skip(1).step_by(2).collect();
    let run = |(at, block): (usize, &&str)| {
        let script = block.strip_prefix("sh\n").filter(|script| !script.starts_with("cargo"))?;
        let expected = blocks.get(at + 1).and_then(|next| next.strip_prefix("text\n"));
        let run = sandbox.shell(&format!("exec 2>&1\n{script}"));
        let printed = run.text();
        let fails = expected.is_some_and(|text| text.starts_with("error:"));
        assert_eq!(run.code == 0, !fails, "{script}{printed}");
        assert_eq!(printed, expected.unwrap_or(printed), "{script}");
        Some(())
    };
    blocks.iter().enumerate().filter_map(run).count()
}

#[test]
fn the_readme_leads_to_a_first_roll() {
    let sandbox = Sandbox::new();
    sandbox.write("POLICY.cpy", "01 POLICY. 05 POLICY-NO PIC 9. 05 PLAN PIC X.");
    sandbox.write("POLICY.MASTER", ebcdic("1A2A")).write("POLICY.DAILY", ebcdic("2B3B"));
    assert_eq!(follow("README.md", &sandbox), 2);
    assert_eq!(sandbox.text("policy.csv"), "POLICY-NO,PLAN\n1,A\n2,B\n3,B\n");
}

#[test]
fn the_tutorial_prints_what_it_shows() {
    assert_eq!(follow("docs/tutorial.md", &Sandbox::new()), 8);
}

#[test]
fn the_common_jobs_print_what_they_show() {
    assert_eq!(follow("docs/jobs.md", &Sandbox::new()), 3);
}

#[test]
fn the_page_on_reports_prints_what_it_shows() {
    assert_eq!(follow("docs/reports.md", &Sandbox::new()), 2);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = fs::read_dir(Path::new(PROJECT).join("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let anchor = |heading: &str| {
        let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        heading.chars().filter(is_kept).collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    for name in docs.filter(|name| name.ends_with(".md")).chain(["README.md".to_owned()]) {
        for rest in page(&name).split("](").skip(1) {
            let link = rest.split_once(')').unwrap().0;
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let own = Path::new(PROJECT).join(&name);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            assert!(target.exists(), "{name}: {link}");
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(wanted.is_empty() || has_heading(), "{name}: {link}");
        }
    }
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.ok(&format!("completions {shell}")).text().contains("sort-feeds"));
    }
    assert!(sandbox.ok("man").text().contains(r"keyroll\-rollback(1)"));
    sandbox.ok("man --out man/man1");
    assert!(sandbox.text("man/man1/keyroll-roll.1").contains(r"\-\-sort\-feeds"));
}
