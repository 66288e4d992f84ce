//! Actions, through the browser's own mouse and key events. Each waits until it can be done, and
//! then for what it sets off.

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType, DispatchMouseEventParams, DispatchMouseEventType,
    MouseButton,
};
use chromiumoxide::keys::{KeyDefinition, get_key_definition};
use serde_json::{Value, json};

use crate::{Condition, Control, Error, Page, Result};

impl Page {
    /// Clicks the middle of a control.
    pub async fn click(&self, control: &Control) -> Result {
        self.click_at(self.ask("click", json!([control]), self.timeout()).await?).await
    }

    /// Ticks or unticks a checkbox, unless it is so already.
    pub async fn set_checked(&self, control: &Control, checked: bool) -> Result {
        if let Some(point) = self.ask("toggle", json!([control, checked]), self.timeout()).await? {
            self.click_at(point).await?;
        }
        self.expect(&Condition::Checked { control: control.clone(), is_checked: checked }).await
    }

    /// Replaces what a field holds, key by key.
    pub async fn type_in(&self, control: &Control, text: &str) -> Result {
        if let Some(holds_text) = self.ask("focus", json!([control, text]), self.timeout()).await? {
            if holds_text {
                self.press_key("Backspace").await?;
            }
            self.type_text(text).await?;
        }
        self.settle().await
    }

    /// Picks the option of a `<select>` that has this text.
    pub async fn select(&self, control: &Control, option: &str) -> Result {
        self.ask::<Value>("select", json!([control, option]), self.timeout()).await?;
        self.settle().await
    }

    /// Presses a key such as `Enter`, `Escape`, `Tab` or `ArrowDown`.
    pub async fn press(&self, key: &str) -> Result {
        self.press_key(key).await?;
        self.settle().await
    }

    /// Brings the element with this text into view.
    pub async fn scroll_to(&self, text: &str) -> Result {
        self.ask::<Value>("scroll", json!([text]), self.timeout()).await?;
        self.settle().await
    }

    /// Fills in and sends the sign-in form that is open. It may ask for the password on a second
    /// screen.
    pub async fn sign_in(&self, user: &str, password: &str) -> Result {
        let has_password: bool = self.ask("login", json!(["user"]), self.timeout()).await?;
        self.type_text(user).await?;
        if !has_password {
            self.press("Enter").await?;
        }
        self.ask::<bool>("login", json!(["password"]), self.timeout()).await?;
        self.type_text(password).await?;
        self.press("Enter").await?;
        self.ask::<Value>("signedIn", json!([]), self.timeout()).await?;
        Ok(())
    }

    async fn click_at(&self, (x, y): (f64, f64)) -> Result {
        self.send(DispatchMouseEventParams::new(DispatchMouseEventType::MouseMoved, x, y)).await?;
        for kind in [DispatchMouseEventType::MousePressed, DispatchMouseEventType::MouseReleased] {
            let event = DispatchMouseEventParams::new(kind, x, y);
            self.send(DispatchMouseEventParams {
                button: Some(MouseButton::Left),
                click_count: Some(1),
                ..event
            })
            .await?;
        }
        self.settle().await
    }

    async fn type_text(&self, text: &str) -> Result {
        for character in text.chars().map(String::from) {
            // A character that the US layout lacks still gets its events, with no key code.
            let definition = get_key_definition(&character);
            let text = definition.and_then(|known| known.text).unwrap_or(&character);
            self.send_key(definition.map_or(&character, |known| known.key), Some(text), definition)
                .await?;
        }
        Ok(())
    }

    async fn press_key(&self, name: &str) -> Result {
        let definition = get_key_definition(name)
            .ok_or_else(|| Error::Page(format!("there is no key {name}")))?;
        let mut text = definition.text;
        if text.is_none() && definition.key.len() == 1 {
            text = Some(definition.key);
        }
        self.send_key(definition.key, text, Some(definition)).await
    }

    async fn send_key(
        &self,
        key: &str,
        text: Option<&str>,
        definition: Option<&KeyDefinition>,
    ) -> Result {
        let down = if text.is_some() {
            DispatchKeyEventType::KeyDown
        } else {
            DispatchKeyEventType::RawKeyDown
        };
        for (kind, text) in [(down, text), (DispatchKeyEventType::KeyUp, None)] {
            self.send(DispatchKeyEventParams {
                key: Some(key.into()),
                text: text.map(String::from),
                code: definition.map(|known| known.code.into()),
                windows_virtual_key_code: definition.map(|known| known.key_code),
                ..DispatchKeyEventParams::new(kind)
            })
            .await?;
        }
        Ok(())
    }
}
