//! Fits advice to the place where the user can act on it.

/// Where the file's description came from, and so how to change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    File,
    Feed,
}

impl Scope {
    pub fn advise(self, cause: String) -> String {
        if self == Self::Feed && cause.contains(" --") {
            cause + " (a repository takes these as keys in keyroll.toml)"
        } else {
            cause
        }
    }
}
