//! The web frameworks whose apps `init --in-process` can start.

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Framework {
    Axum,
    #[value(alias = "actix-web")]
    Actix,
}

impl Framework {
    pub(super) fn package(self) -> &'static str {
        match self {
            Self::Axum => "axum",
            Self::Actix => "actix-web",
        }
    }

    /// The top of a test file: its imports, and a function `start` whose app answers `GET /health`.
    pub(super) fn template(self) -> &'static str {
        match self {
            Self::Axum => include_str!("templates/axum.rs"),
            Self::Actix => include_str!("templates/actix.rs"),
        }
    }
}
