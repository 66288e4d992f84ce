//! The radio buttons that filter the report, with CSS alone.

use maud::{Markup, html};

/// A group of radio buttons. Choice `n` hides what lacks the class `<group>-<n>`.
pub(super) struct Filter<'a> {
    pub(super) group: &'static str,
    pub(super) choices: Vec<&'a str>,
}

impl Filter<'_> {
    pub(super) fn class(&self, choice: &str) -> String {
        let place = self.choices.iter().position(|own| *own == choice);
        place.map(|place| format!("{}-{place}", self.group)).unwrap_or_default()
    }

    pub(super) fn style(&self, hides: &str) -> String {
        let rule = |place| {
            format!(
                "body:has(#{0}-{place}:checked) {hides}:not(.{0}-{place}){{display:none}}",
                self.group
            )
        };
        (0..self.choices.len()).map(rule).collect()
    }

    pub(super) fn render(&self) -> Markup {
        html! {
            @if self.choices.len() > 1 {
                fieldset {
                    legend { (self.group) }
                    label { input type="radio" name=(self.group) checked; "all" }
                    @for choice in &self.choices {
                        label { input type="radio" name=(self.group) id=(self.class(choice)); (choice) }
                    }
                }
            }
        }
    }
}
