//! Finds the code in a page.

pub struct CodeBlock {
    /// What follows the opening fence, as in `rust,no_run`.
    #[cfg_attr(not(test), expect(dead_code))]
    pub label: String,
    pub code: String,
}

pub fn code_blocks(page: &str) -> Vec<CodeBlock> {
    let fence = |line: &str| Some(line.trim().strip_prefix("```")?.to_owned());
    let mut lines = page.lines();
    let mut blocks = Vec::new();
    while let Some(label) = lines.find_map(fence) {
        let inside = lines.by_ref().take_while(|line| fence(line).is_none());
        let code = inside.flat_map(|line| [line, "\n"]).collect();
        blocks.push(CodeBlock { label, code });
    }
    blocks
}
