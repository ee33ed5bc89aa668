//! Fits advice to the place where the user can act on it.

/// The likely cause of a misreading, in words that say what to do about it.
#[derive(Debug)]
pub enum Cause {
    /// The text names flags that would describe the file rightly.
    WithFlags(String),
    /// No flag would help, as when the file is damaged or the copybook is wrong.
    WithoutFlags(String),
}

/// Where the file's description came from, and so how to change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    File,
    Feed,
}

impl Scope {
    /// `cause`, with a hint on where its flags go if the file is a feed.
    pub fn advise(self, cause: Cause) -> String {
        match cause {
            Cause::WithFlags(text) if self == Self::Feed => {
                text + " (a repository takes these as keys in keyroll.toml)"
            }
            Cause::WithFlags(text) | Cause::WithoutFlags(text) => text,
        }
    }
}
