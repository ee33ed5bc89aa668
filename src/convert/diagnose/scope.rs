//! Fits advice to the place where the user can act on it.

/// The flags that a feed has as settings of the same name.
const SETTINGS: [&str; 3] = ["recfm", "codepage", "lrecl"];

/// The likely cause of a misreading, in words that say what to do about it.
#[derive(Debug)]
pub enum Cause {
    /// The text names flags that would describe the file rightly.
    WithFlags(String),
    /// No flag would help, as when the file is damaged or the copybook is wrong.
    WithoutFlags(String),
}

/// Where the file's description came from, and so how to change it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    /// From the command's flags.
    Flags,
    /// From flags that describe other files too.
    SharedFlags,
    /// From this section of `keyroll.toml`, which is written with its brackets.
    Section(String),
    /// From the entity. The command has no way to change it.
    Entity,
}

impl Scope {
    pub fn has_flags(&self) -> bool {
        matches!(self, Self::Flags | Self::SharedFlags)
    }

    /// What to do if the records at a file's ends are a header, a trailer or both. `finding` leads up to it.
    pub fn advise_controls(&self, finding: &str, header: bool, trailer: bool) -> String {
        let (records, flags, settings) = match (header, trailer) {
            (true, true) => (
                "they are a header and a trailer, and not damaged data",
                "--skip-header 1 --skip-trailer 1",
                "`header` and `trailer`",
            ),
            (true, false) => {
                ("it is a header, and not damaged data", "--skip-header 1", "`header`")
            }
            (false, _) => {
                ("it is a trailer, and not damaged data", "--skip-trailer 1", "`trailer`")
            }
        };
        match self {
            Self::Section(section) => {
                format!("{finding}; if {records}, define {settings} under {section}")
            }
            _ => self.advise(Cause::WithFlags(format!("{finding}; if {records}, pass {flags}"))),
        }
    }

    /// The text of `cause`, and what to do in place of any flags that the command does not take.
    pub fn advise(&self, cause: Cause) -> String {
        let text = match cause {
            Cause::WithFlags(text) if *self == Self::SharedFlags => {
                return text
                    + "\nflags apply to all the files, so if only this one differs, first put it through `keyroll decode` and `keyroll encode`";
            }
            Cause::WithFlags(text) if *self != Self::Flags => text,
            Cause::WithFlags(text) | Cause::WithoutFlags(text) => return text,
        };
        match (self, as_settings(&text)) {
            (Self::Section(section), Some(settings)) => format!(
                "{text} (a repository takes these as keys in keyroll.toml)\nwrite {settings} under {section}"
            ),
            _ => format!(
                "{text}\nonly `keyroll decode` takes that; decode the file to JSON Lines, and give that here"
            ),
        }
    }
}

/// The flags in `text` as settings, if there is one for each.
fn as_settings(text: &str) -> Option<String> {
    let mut settings = String::new();
    let mut before = "";
    for flag in text.split(" --").skip(1) {
        let mut words = flag.split(' ');
        let name = words.next().filter(|name| SETTINGS.contains(name))?;
        let value = words.next()?;
        let quote = if name == "lrecl" { "" } else { "\"" };
        settings += &format!("{before}`{name} = {quote}{value}{quote}`");
        before = if words.next() == Some("or") { " or " } else { " and " };
    }
    Some(settings)
}
