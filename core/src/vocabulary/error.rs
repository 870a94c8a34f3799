/// The host's mistake, or a fault in its storage. The session is unchanged after any of these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Error), uniffi(name = "VeyyonError"))]
pub enum Error {
    /// The config has an unknown key, a wrong value or a rule that cannot be honoured.
    #[error("{message}")]
    Config { message: String },
    /// An input is malformed.
    #[error("{message}")]
    Input { message: String },
    /// An input names a turn, call, request or option that was never issued.
    #[error("{message}")]
    UnknownId { message: String },
    /// An input is past a stated limit.
    #[error("{message}")]
    Limit { message: String },
    /// A snapshot or a session file is damaged.
    #[error("{message}")]
    Snapshot { message: String },
    /// A snapshot or a session file comes from a newer release.
    #[error("{message}")]
    NewerVersion { message: String },
    /// A file could not be read or written.
    #[error("{message}")]
    Storage { message: String },
    /// Another writer holds the session file.
    #[error("{message}")]
    Locked { message: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn config(message: impl Into<String>) -> Self {
        Self::Config { message: message.into() }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::Input { message: message.into() }
    }
}
