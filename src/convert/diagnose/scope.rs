//! Fits advice to the place where the user can act on it.

/// Where the file's description came from, and so how to change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    File,
    Feed,
}

impl Scope {
    /// `cause`, with a hint on where its flags go if the file is a feed.
    pub fn advise(self, cause: String) -> String {
        if self == Self::Feed && cause.contains(" --") {
            cause + " (a repository takes these as keys in keyroll.toml)"
        } else {
            cause
        }
    }
}
