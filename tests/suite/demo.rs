//! The demo, and the commands that it suggests.

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

#[test]
fn the_demo_builds_and_everything_it_suggests_works() {
    let sandbox = Sandbox::new();
    let demo = sandbox.ok("demo insurer");
    assert_snapshot!(demo.text());
    let advice = demo.text().replace("\\\n", " ");
    let lines: Vec<_> = advice.lines().filter_map(|line| line.strip_prefix("  keyroll ")).collect();
    assert_eq!(lines.len(), 7);
    for line in lines {
        assert_eq!(sandbox.ok(line).stderr, "", "{line}");
    }
    assert!(sandbox.fails(12, "demo insurer").contains("not an empty folder"));
}
