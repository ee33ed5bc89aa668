//! The source keeps its layers: modules use each other in the order of the architecture page, and
//! no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
/// The modules that use only the names which `lib.rs` exports, and the helpers in `common`.
const FRONT_ENDS: [&str; 5] = ["cli", "import", "scenario", "demo", "python"];
const ITEM_KEYWORDS: [&str; 7] = ["struct", "enum", "trait", "type", "fn", "const", "static"];

/// The segments of a Rust path.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    /// Its file, within the source folder.
    file: String,
    /// The names of the items that it defines.
    items: BTreeSet<String>,
    /// Each name that a `use` brings in, or `*`, with its path.
    uses: Vec<(String, Segments)>,
    /// Every path in its code and in its private `use` lines.
    mentions: BTreeSet<Segments>,
}

/// What a path leads to.
enum Target {
    Module(Segments),
    /// An item, which this module defines.
    ItemIn(Segments),
}

/// A crate's modules, by their paths.
struct Crate<'a> {
    folder: &'a Path,
    with_tests: bool,
    modules: BTreeMap<Segments, Module>,
}

fn tokens(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

/// The text of a word or a mark. Groups and literals have none.
fn word(token: Option<&TokenTree>) -> String {
    match token {
        Some(token @ (TokenTree::Ident(_) | TokenTree::Punct(_))) => token.to_string(),
        _ => String::new(),
    }
}

fn ends_item(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
        || word(Some(token)) == ";"
}

/// Each name that the use tree `tree` brings in, with its path.
fn use_tree(tree: &[TokenTree], prefix: &[String]) -> Vec<(String, Segments)> {
    let mut path = prefix.to_vec();
    for (at, token) in tree.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let inner = tokens(group.stream());
            let branches = inner.split(|token| word(Some(token)) == ",");
            let branches = branches.filter(|branch| !branch.is_empty());
            return branches.flat_map(|branch| use_tree(branch, &path)).collect();
        }
        match &*word(Some(token)) {
            "as" => return vec![(word(tree.get(at + 1)), path)],
            ":" | "self" => {}
            segment => path.push(segment.to_owned()),
        }
    }
    vec![(path[path.len() - 1].clone(), path)]
}

impl<'a> Crate<'a> {
    fn read(folder: &'a Path, with_tests: bool) -> Self {
        let mut read = Self { folder, with_tests, modules: BTreeMap::new() };
        read.add_file(&[], "lib.rs");
        read
    }

    fn add_file(&mut self, path: &[String], file: &str) {
        let text = fs::read_to_string(self.folder.join(file)).unwrap();
        self.add_code(path, file, &tokens(text.parse().unwrap()));
    }

    fn add_code(&mut self, path: &[String], file: &str, code: &[TokenTree]) {
        self.modules.entry(path.to_vec()).or_default().file = file.to_owned();
        let mut at = 0;
        while let Some(token) = code.get(at) {
            let module = self.modules.get_mut(path).unwrap();
            let before = |back| word(at.checked_sub(back).and_then(|at| code.get(at)));
            let next = word(code.get(at + 1));
            let rest = &code[at..];
            at += match (token, &*word(Some(token))) {
                (TokenTree::Group(group), _) if before(1) == "#" => {
                    let is_test = group.to_string().replace(' ', "") == "[cfg(test)]";
                    let item_len = rest.iter().position(ends_item).unwrap_or(0);
                    1 + if is_test && !self.with_tests { item_len } else { 0 }
                }
                (TokenTree::Group(group), _) => {
                    self.add_code(path, file, &tokens(group.stream()));
                    1
                }
                (_, "mod") => {
                    let child = [path, &[next]].concat();
                    let plain = child.join("/") + ".rs";
                    if let TokenTree::Group(body) = &rest[2] {
                        self.add_code(&child, file, &tokens(body.stream()));
                    } else if self.folder.join(&plain).exists() {
                        self.add_file(&child, &plain);
                    } else {
                        self.add_file(&child, &(child.join("/") + "/mod.rs"));
                    }
                    3
                }
                (_, "use") if next != "<" => {
                    let len = rest.iter().position(|token| word(Some(token)) == ";").unwrap();
                    let uses = use_tree(&rest[1..len], &[]);
                    if before(1) != "pub" && before(2) != "pub" {
                        module.mentions.extend(uses.iter().map(|(_, path)| path.clone()));
                    }
                    module.uses.extend(uses);
                    len
                }
                (TokenTree::Ident(_), first) if before(1) != "." || before(2) == "." => {
                    if ITEM_KEYWORDS.contains(&&*before(1)) && before(2) != "'" {
                        module.items.insert(first.to_owned());
                    }
                    let steps = rest[1..].chunks_exact(3).take_while(|step| {
                        word(step.first()) + &word(step.get(1)) == "::"
                            && matches!(step[2], TokenTree::Ident(_))
                    });
                    let mut mention = vec![first.to_owned()];
                    mention.extend(steps.map(|step| word(step.last())));
                    let len = 3 * mention.len() - 2;
                    module.mentions.insert(mention);
                    len
                }
                _ => 1,
            };
        }
    }

    /// Follows `path` from the module `from`. `None` if it leads outside the crate.
    /// `trail` has the names that are being followed, which globs may lead back to.
    fn resolve(&self, from: &[String], path: &[String], trail: &[Segments]) -> Option<Target> {
        let mut module = from.to_vec();
        for (at, name) in path.iter().enumerate() {
            match &**name {
                "crate" => module.clear(),
                "super" => module.truncate(module.len().checked_sub(1)?),
                "self" | "*" => {}
                _ => match self.look_up(&module, name, at + 1 == path.len(), trail)? {
                    Target::Module(inner) => module = inner,
                    item => return Some(item),
                },
            }
        }
        Some(Target::Module(module))
    }

    /// A module and a function may share a name. At the end of a path, it means the function.
    fn look_up(
        &self,
        within: &[String],
        name: &str,
        is_last: bool,
        trail: &[Segments],
    ) -> Option<Target> {
        let full = [within, &[name.to_owned()]].concat();
        let child = self.modules.contains_key(&full).then(|| Target::Module(full.clone()));
        if child.is_some() && !is_last || trail.contains(&full) {
            return child;
        }
        let module = &self.modules[within];
        let trail = [trail, &[full]].concat();
        if let Some((_, path)) = module.uses.iter().find(|(used, _)| used == name) {
            return self.resolve(within, path, &trail);
        }
        if module.items.contains(name) {
            return Some(Target::ItemIn(within.to_vec()));
        }
        let mut globs = module.uses.iter().filter(|(used, _)| used == "*");
        child.or_else(|| {
            globs.find_map(|(_, path)| match self.resolve(within, path, &trail)? {
                Target::Module(source) => self.look_up(&source, name, is_last, &trail),
                Target::ItemIn(_) => None,
            })
        })
    }

    /// For each file, the other files that define items which it names.
    fn imports(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
        for (path, module) in &self.modules {
            let defining_file = |mention: &Segments| match self.resolve(path, mention, &[])? {
                Target::ItemIn(owner) => Some(&*self.modules[&owner].file),
                Target::Module(_) => None,
            };
            let files = module.mentions.iter().filter_map(defining_file);
            imports.entry(&*module.file).or_default().extend(files.filter(|f| *f != module.file));
        }
        imports
    }
}

/// The shortest way from `start` back to it, if there is one.
fn circle_through<'a>(
    start: &'a str,
    imports: &BTreeMap<&'a str, BTreeSet<&'a str>>,
) -> Option<Vec<&'a str>> {
    let mut ways = VecDeque::from([vec![start]]);
    let mut reached = BTreeSet::new();
    while let Some(way) = ways.pop_front() {
        for &next in &imports[way[way.len() - 1]] {
            let longer = [&way[..], &[next]].concat();
            if next == start {
                return Some(longer);
            } else if reached.insert(next) {
                ways.push_back(longer);
            }
        }
    }
    None
}

/// Circles of imports under `folder`, enough to name every file that is in one.
fn circles(folder: &Path) -> Vec<String> {
    let source = Crate::read(folder, false);
    let imports = source.imports();
    let mut circles: Vec<Vec<&str>> = Vec::new();
    for file in imports.keys() {
        if !circles.iter().any(|circle| circle.contains(file)) {
            circles.extend(circle_through(file, &imports));
        }
    }
    circles.iter().map(|circle| circle.join(" -> ")).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = circles(&Path::new(PROJECT).join("src"));
    assert!(circles.is_empty(), "these files import each other:\n{}", circles.join("\n"));
}

/// The circles of a small crate in which `shop/till.rs` uses `bank.rs`, which has this code.
fn circles_with_bank(code: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("shop")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod bank; mod shop; pub use shop::Till as Register;"),
        ("shop/mod.rs", "mod shelf; mod till; pub use shelf::Shelf; pub(crate) use till::*;"),
        ("shop/shelf.rs", "pub struct Shelf;"),
        ("shop/till.rs", "use crate::bank::Coin; pub struct Till(Coin); pub fn open() {}"),
        ("bank.rs", &format!("{code}\npub struct Coin;")),
    ] {
        fs::write(folder.path().join(file), text).unwrap();
    }
    circles(folder.path())
}

#[test]
fn a_circle_is_found_through_re_exports() {
    for code in [
        "use crate::shop::Till;",
        "use crate::{shop::{Shelf, Till as Drawer}};",
        "use crate::Register;",
        "use crate::shop::{self}; fn pay() { shop::open() }",
        "use crate::shop::*; fn pay(_: Till) {}",
        "fn pay() { println!(\"{:?}\", super::shop::open()) }",
        "mod vault { fn pay(_: super::super::Register) {} }",
        "#[cfg(test)] mod tests {} use crate::Register;",
    ] {
        assert_eq!(circles_with_bank(code), ["bank.rs -> shop/till.rs -> bank.rs"], "{code}");
    }
}

#[test]
fn tests_comments_and_re_exports_make_no_circle() {
    for code in [
        "use crate::shop::Shelf;",
        "use crate::shop::*; fn stock(_: Shelf) {}",
        "pub use crate::shop::Till;",
        "/// See [`crate::shop::Till`].",
        "const NAME: &str = \"crate::shop::Till\";",
        "#[cfg(test)] mod tests { use crate::shop::Till; }",
    ] {
        assert_eq!(circles_with_bank(code), [""; 0], "{code}");
    }
}

/// The order of the table's rows is the order in which modules may use each other.
#[test]
fn imports_go_the_way_that_the_architecture_page_says() {
    let map = fs::read_to_string(Path::new(PROJECT).join("docs/architecture.md")).unwrap();
    let rows = map.split("\n\n").find(|part| part.starts_with("| module")).unwrap().lines().skip(2);
    let rows: Vec<_> = rows.map(|row| row.split('|').nth(1).unwrap()).collect();
    let rank = |module: &str| rows.iter().position(|row| row.contains(&format!("`{module}`")));
    let folder = Path::new(PROJECT).join("src");
    let source = Crate::read(&folder, true);
    let exports = &source.modules[&Segments::new()].uses;
    let is_exported = |name: &str| exports.iter().any(|(exported, _)| exported == name);
    let root = fs::read_to_string(folder.join("lib.rs")).unwrap();
    let is_public = |module: &str| root.contains(&format!("\npub mod {module};"));
    for (path, module) in &source.modules {
        let Some(layer) = path.first().filter(|layer| *layer != "fuzz") else { continue };
        let own = rank(layer).unwrap_or_else(|| panic!("{layer} is not in the map"));
        for mention in module.mentions.iter().chain(module.uses.iter().map(|(_, path)| path)) {
            if let [root, used, ..] = &mention[..]
                && root == "crate"
            {
                let is_above = rank(used).is_some_and(|used| used <= own);
                let is_allowed = if FRONT_ENDS.contains(&&**layer) {
                    is_exported(used)
                        || is_above && (is_public(used) || [layer, "common"].contains(&&**used))
                } else {
                    is_above
                };
                assert!(is_allowed, "{} uses `{used}`", module.file);
            }
        }
    }
}

#[test]
fn only_the_command_line_names_clap() {
    let folder = Path::new(PROJECT).join("src");
    for (path, module) in &Crate::read(&folder, true).modules {
        let names_clap = module.mentions.iter().any(|mention| mention[0].starts_with("clap"));
        assert!(!names_clap || path[0] == "cli", "{} uses clap", module.file);
    }
}
