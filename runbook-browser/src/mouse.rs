//! Actions with the browser's own mouse events. Each waits until it can be done.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType, DispatchMouseEventParams,
    DispatchMouseEventType, DragDataItem, EventDragIntercepted, MouseButton,
    SetInterceptDragsParams,
};
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::{Control, Error, Page, Result};

/// In the viewport.
pub(crate) type Point = (f64, f64);

/// Libraries tell a drag from a click by several moves.
const DRAG_MOVES: u32 = 8;

impl Page {
    /// Clicks a control.
    pub async fn click(&self, control: &Control) -> Result {
        self.click_at(self.ask("click", json!([control])).await?).await
    }

    /// Clicks it twice.
    pub async fn double_click(&self, control: &Control) -> Result {
        self.clicks_at(self.ask("click", json!([control])).await?, 2).await
    }

    /// Moves the mouse onto a control, and leaves it there.
    pub async fn hover(&self, control: &Control) -> Result {
        self.move_to(self.ask("point", json!([control])).await?).await?;
        self.settle().await
    }

    /// Drags one thing onto another, be it with the browser's drag and drop or the page's own.
    pub async fn drag(&self, source: &Control, target: &Control) -> Result {
        // Both are found first, since a drag changes the page. Finding the target may scroll.
        self.ask::<Point>("point", json!([target])).await?;
        let from: Point = self.ask("point", json!([source])).await?;
        let drags = self.inner.event_listener::<EventDragIntercepted>().await;
        let mut drags = drags.map_err(|error| Error::Browser(error.to_string()))?;
        self.send(SetInterceptDragsParams::new(true)).await?;
        self.move_to(from).await?;
        self.send(with_button(DispatchMouseEventType::MousePressed, from, 1)).await?;
        let to = match self.ask_now::<Point>("point", json!([target])).await {
            Ok(to) => to,
            Err(error) => {
                self.send(with_button(DispatchMouseEventType::MouseReleased, from, 1)).await?;
                return Err(error);
            }
        };
        let mut native = None;
        for done in 1..=DRAG_MOVES {
            let share = f64::from(done) / f64::from(DRAG_MOVES);
            let at = (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share);
            self.send(with_button(DispatchMouseEventType::MouseMoved, at, 0)).await?;
            self.ask_now::<Value>("settle", json!([])).await?;
            native =
                tokio::time::timeout(Duration::from_millis(20), drags.next()).await.ok().flatten();
            if native.is_some() {
                break;
            }
        }
        if let Some(drag) = native {
            use DispatchDragEventType::{DragEnter, DragOver, Drop};
            let mut data = drag.data.clone();
            // chromiumoxide leaves out an empty list, which Chromium requires.
            if data.items.is_empty() {
                data.items.push(DragDataItem::new("application/octet-stream", ""));
            }
            for kind in [DragEnter, DragOver, Drop] {
                self.send(DispatchDragEventParams::new(kind, to.0, to.1, data.clone())).await?;
            }
        }
        self.send(with_button(DispatchMouseEventType::MouseReleased, to, 1)).await?;
        self.send(SetInterceptDragsParams::new(false)).await?;
        self.settle().await
    }

    /// Brings the element with this text into view.
    pub async fn scroll_to(&self, text: &str) -> Result {
        self.ask::<Value>("scroll", json!([text])).await?;
        self.settle().await
    }

    pub(crate) async fn click_at(&self, point: Point) -> Result {
        self.clicks_at(point, 1).await
    }

    async fn clicks_at(&self, point: Point, clicks: i64) -> Result {
        self.move_to(point).await?;
        for count in 1..=clicks {
            self.send(with_button(DispatchMouseEventType::MousePressed, point, count)).await?;
            self.send(with_button(DispatchMouseEventType::MouseReleased, point, count)).await?;
        }
        self.settle().await
    }

    async fn move_to(&self, (x, y): Point) -> Result {
        self.send(DispatchMouseEventParams::new(DispatchMouseEventType::MouseMoved, x, y)).await?;
        Ok(())
    }
}

fn with_button(
    kind: DispatchMouseEventType,
    (x, y): Point,
    count: i64,
) -> DispatchMouseEventParams {
    DispatchMouseEventParams {
        button: Some(MouseButton::Left),
        buttons: Some(i64::from(kind != DispatchMouseEventType::MouseReleased)),
        click_count: Some(count),
        ..DispatchMouseEventParams::new(kind, x, y)
    }
}
