//! The numbers of the things that a definition declares.
//!
//! Each kind has a type of its own, so that a `TiVec` of one kind cannot be indexed by the number
//! of another. They are stored as plain numbers. The merge, the watch and the slots of views count
//! in plain positions, so an id is converted where it goes to them.

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* pub struct $name:ident;) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(usize);

        impl From<usize> for $name {
            #[inline]
            fn from(position: usize) -> Self {
                Self(position)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(id: $name) -> Self {
                id.0
            }
        }
    };
}

id! {
    /// An entity. Its number is also that of its lane in a merge, and of its slot in the views.
    pub struct EntityId;
}
id! {
    /// A plain file, or a lookup exit that stands for one. The real files come first.
    pub struct FileId;
}
id! {
    /// An output, a pipe or a token. The declared outputs come first.
    pub struct DestinationId;
}
id! {
    /// The entities that share a common key and a merge.
    pub struct FamilyId;
}
id! {
    /// An exit.
    pub struct ExitId;
}
id! {
    /// A view, by its place in the running order.
    pub struct ViewId;
}
id! {
    /// A view whose place in the running order is still to be found.
    pub struct NodeId;
}
id! {
    /// The views that tokens join, which run together record by record.
    pub struct GroupId;
}
