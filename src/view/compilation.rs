//! When views are compiled to machine code.

/// When views are compiled to machine code. It changes no result. A trace always interprets them,
/// and so does a build without the `jit` feature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compilation {
    /// Once a view has run often enough to repay it, unless it cannot be compiled.
    #[default]
    WhenWorthwhile,
    /// Before a view's first record. It is an error if the machine cannot run compiled code. A very
    /// long view is still interpreted.
    Always,
    /// Views are interpreted.
    Never,
}
