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
    /// `version` is what the crate's manifest asks for.
    pub(super) fn template(self, version: &str) -> &'static str {
        let mut numbers = version.trim_start_matches(['^', '~', '=', ' ']).split('.');
        let has_no_serve = numbers.next() == Some("0")
            && numbers
                .next()
                .and_then(|minor| minor.parse::<u32>().ok())
                .is_some_and(|minor| minor < 7);
        match self {
            Self::Axum if has_no_serve => include_str!("templates/axum_before_0_7.rs"),
            Self::Axum => include_str!("templates/axum.rs"),
            Self::Actix => include_str!("templates/actix.rs"),
        }
    }
}
