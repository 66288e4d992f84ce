//! The radio buttons that filter the report, with CSS alone.

use std::collections::BTreeSet;

use maud::{Markup, html};

/// A group of radio buttons. Choice `n` hides what lacks the class `<group>-<n>`.
pub(super) struct Filter<'a> {
    pub(super) group: &'static str,
    pub(super) choices: Vec<&'a str>,
}

impl<'a> Filter<'a> {
    /// With each of `values` as a choice, once and in order.
    pub(super) fn of_values(group: &'static str, values: impl Iterator<Item = &'a str>) -> Self {
        let distinct: BTreeSet<_> = values.collect();
        Self { group, choices: distinct.into_iter().collect() }
    }

    /// The class of what stays visible under `choice`.
    pub(super) fn class(&self, choice: &str) -> String {
        let index = self.choices.iter().position(|other| *other == choice);
        index.map(|index| format!("{}-{index}", self.group)).unwrap_or_default()
    }

    /// The CSS that hides the elements which the selector `hides` names.
    pub(super) fn style(&self, hides: &str) -> String {
        let rule = |index| {
            format!(
                "body:has(#{0}-{index}:checked) {hides}:not(.{0}-{index}){{display:none}}",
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
