//! What a shell command reads, writes and runs.

mod braces;

pub(crate) use self::braces::expand_braces;

/// What is done to a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// Only its name and attributes are looked at.
    List,
    /// It is handed to something that is not understood, and may not be a path at all.
    Mention,
    Read,
    /// A folder's whole content is read.
    ReadTree,
    Write,
    /// A folder's whole content is changed, moved or removed.
    WriteTree,
}

impl Access {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteTree)
    }
}
