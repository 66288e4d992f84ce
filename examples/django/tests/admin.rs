use runbook_harness::prelude::*;

/// Deletes what a search for `name` finds, if it finds anything.
async fn delete(pass: &Pass, list: &str, name: &str) -> Result {
    let page = pass.page_as("admin").await?;
    page.open(list).await?;
    page.type_in("Search", name).await?;
    page.click("Search").await?;
    if page.eval("!!document.querySelector('#result_list')").await? {
        page.click(name).await?;
        page.perform(
            r#"Click "Delete". Click "Yes, I’m sure". The page shows "was deleted successfully"."#,
        )
        .await?;
    }
    Ok(())
}

#[runbook("access.create-group")]
mod create_group {
    use super::*;

    #[preconditions]
    fn name_the_group(pass: &Pass) -> Result {
        pass.bind("group name", format!("Support {}", pass.unique()));
        Ok(())
    }

    #[covers("the {link} link of the sidebar is no longer visible, also after a reload.")]
    async fn sidebar_is_folded(pass: &Pass, link: String) -> Result {
        let is_folded = format!(
            "![...document.querySelectorAll('#nav-sidebar a')].find(a => a.text == {})
                .checkVisibility({{ visibilityProperty: true }})",
            json!(link)
        );
        let page = pass.page().await?;
        page.wait_for(&is_folded).await?;
        page.perform("Reload the page.").await?;
        page.wait_for(&is_folded).await
    }

    #[covers("\"Chosen permissions\" lists only {permission}.")]
    async fn only_permission(pass: &Pass, permission: String) -> Result {
        let listed = "[...document.querySelectorAll('#id_permissions_to option')].map(o => o.text)";
        assert_eq!(pass.page().await?.eval::<Vec<String>>(listed).await?, [permission]);
        Ok(())
    }

    #[cleanup]
    async fn delete_the_group(pass: &Pass) -> Result {
        match pass.role() {
            "admin" => delete(pass, "/admin/auth/group/", &pass.value("group name")?.text()).await,
            _ => Ok(()),
        }
    }
}

#[runbook("access.deactivate-user")]
mod deactivate_user {
    use super::*;

    #[preconditions]
    async fn add_a_staff_user(pass: &Pass) -> Result {
        pass.bind("username", format!("leaver-{}", pass.unique()));
        pass.bind_secret("password", "4096-ZEBRA-8192-QUILT");
        let page = pass.page_as("admin").await?;
        page.open("/admin/auth/user/add/").await?;
        page.perform(
            r#"Type "<username>" in "Username". Type "<password>" in "Password".
            Type "<password>" in "Password confirmation". Click "Save and continue editing".
            Tick "Staff status". Click "Save and continue editing".
            The page shows "was changed successfully"."#,
        )
        .await?;
        pass.bind("id", page.url().await?.rsplit('/').nth(2).ok_or("the address has no id")?);
        Ok(())
    }

    #[covers("the row of {user} has a green tick under \"Staff status\".")]
    async fn is_staff(pass: &Pass, user: String) -> Result {
        let tick = format!(
            "[...document.querySelectorAll('#result_list a')].find(a => a.text == {})
                .closest('tr').querySelector('.field-is_staff img').alt == 'True'",
            json!(user)
        );
        pass.page().await?.wait_for(&tick).await
    }

    #[covers("the last row shows {user} and {action}")]
    async fn last_change(pass: &Pass, user: String, action: String) -> Result {
        let cells = "[...document.querySelectorAll('tbody tr:last-child td')].slice(-2).map(td => td.innerText)";
        assert_eq!(pass.page().await?.eval::<Vec<String>>(cells).await?, [user, action]);
        Ok(())
    }

    #[covers("the \"Filter\" panel is below the table, not beside it.")]
    async fn filter_is_below(pass: &Pass) -> Result {
        let is_below = "document.querySelector('#changelist-filter').getBoundingClientRect().top
            >= document.querySelector('#result_list').getBoundingClientRect().bottom";
        pass.page().await?.wait_for(is_below).await
    }

    #[cleanup]
    async fn delete_the_user(pass: &Pass) -> Result {
        delete(pass, "/admin/auth/user/", &pass.value("username")?.text()).await
    }
}

runbook_harness::main!();
