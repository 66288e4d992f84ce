//! Actions that fill in a form. Each waits until it can be done.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::mouse::Point;
use crate::{Condition, Control, ControlKind, ControlState, Error, Hold, Page, Result};

/// The keys that a field with the focus needs.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Keys {
    /// Its value has been set.
    None,
    Text,
    /// It holds something, which is selected.
    Replace,
    /// It has a box for each part of a date, and moves to the next by itself.
    Segments,
}

impl Page {
    /// Ticks or unticks a checkbox, unless it is so already.
    pub async fn set_checked(&self, control: &Control, checked: bool) -> Result {
        let wanted = [Condition::Is(control.clone(), ControlState::Checked, checked)];
        let partly: bool = self.ask("isPartlyChecked", json!([control])).await?;
        // One that is partly checked may need a second click.
        for _ in 0..=u8::from(partly) {
            if let Some(point) = self.ask("toggle", json!([control, checked])).await? {
                self.click_at(point).await?;
            }
        }
        self.expect(&wanted, Hold::PastReplies).await
    }

    /// Replaces what a field holds, key by key.
    pub async fn type_in(&self, control: &Control, text: &str) -> Result {
        match self.ask("focus", json!([control, text])).await? {
            Keys::None => {}
            Keys::Text => self.type_text(text).await?,
            Keys::Replace => {
                self.press_keys("Backspace").await?;
                self.type_text(text).await?;
            }
            Keys::Segments => {
                self.type_text(&text.replace(|c: char| !c.is_alphanumeric(), "")).await?
            }
        }
        self.settle().await
    }

    /// Picks the option of a list that has this text.
    pub async fn select(&self, control: &Control, option: &str) -> Result {
        let custom: Option<(Option<Point>, bool)> =
            self.ask("select", json!([control, option])).await?;
        if let Some((opener, takes_text)) = custom {
            if let Some(point) = opener {
                self.click_at(point).await?;
            }
            // Such a list may offer only what fits its text.
            if takes_text {
                self.type_in(&Control { kind: ControlKind::Textbox, ..control.clone() }, option)
                    .await?;
            }
            let option = Control::named(option, ControlKind::Option);
            if let Some(point) = self.ask("option", json!([option])).await? {
                return self.click_at(point).await;
            }
        }
        self.settle().await
    }

    /// Picks an option by its text alone, in whichever list or group offers it.
    pub async fn choose(&self, option: &Control) -> Result {
        match self.ask("choose", json!([option])).await? {
            Some(point) => self.click_at(point).await,
            None => self.settle().await,
        }
    }

    /// Selects `value` in a list, or types it in any other field.
    pub async fn set(&self, control: &Control, value: &str) -> Result {
        let (is_list, _): (bool, String) = self.ask("field", json!([control])).await?;
        if is_list { self.select(control, value).await } else { self.type_in(control, value).await }
    }

    /// Replaces a part of what a field holds.
    pub async fn replace(&self, control: &Control, old: &str, new: &str) -> Result {
        let (_, value): (bool, String) = self.ask("field", json!([control])).await?;
        if !value.contains(old) {
            return Err(Error::Page(format!("the field does not hold \"{old}\"")));
        }
        self.set(control, &value.replace(old, new)).await
    }

    /// Presses a key such as `Enter`, or a combination such as `Control+K`.
    pub async fn press(&self, keys: &str) -> Result {
        self.ask::<Value>("ready", json!([])).await?;
        self.press_keys(keys).await?;
        self.settle().await
    }
}
