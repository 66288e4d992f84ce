use runbook_harness::prelude::*;

runbooks!("*");

#[runbook("comments.moderate-comment")]
mod moderate_comment {
    use super::*;

    const COMMENTS: &str = "/v1/buckets/<bucket>/collections/comments";

    #[preconditions]
    async fn comment(pass: &mut Pass, case: Case) -> Result {
        pass.bind("bucket", format!("comments-{}", pass.unique()));
        let admin = pass.as_role("admin");
        admin.put("/v1/buckets/<bucket>", json!({})).await?;
        let open = json!({ "record:create": ["system.Authenticated"], "read": ["account:editor"] });
        admin.put(COMMENTS, json!({ "permissions": open })).await?;

        let (author, readers) = match case {
            Case::Own if pass.role() != "anonymous" => (pass.role(), vec![]),
            Case::Shared => ("admin", vec![format!("account:{}", pass.role())]),
            Case::Own | Case::Foreign => ("admin", vec![]),
        };
        let comment = json!({ "data": { "text": "Frist!" }, "permissions": { "read": readers } });
        let created = pass.as_role(author).post(format!("{COMMENTS}/records"), comment).await?;
        pass.bind("id of the comment", created.at("/data/id")?);
        Ok(())
    }
}

runbook_harness::main!();
