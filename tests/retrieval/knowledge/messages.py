"""Messages to a coding agent, and the section of samples/handbook.md that each one needs. Model-labelled."""

RELEVANT = {
    "Make the submit button use our primary colour": "Colours",
    "what color is #1677ff for?": "Colours",
    "How much padding should this card have?": "Spacing",
    "Commit this with a good message": "Commit messages",
    "When do we release?": "Branches and releases",
    "Write a migration that drops the nickname column": "Database migrations",
    "Lock an account after too many bad passwords. Don't change the schema.": "Account lockout",
    "Add pagination to the orders endpoint": "Pagination",
    "A client keeps getting 429, why?": "Rate limits",
    "Add logging to the checkout handler so I can see what happens with the email": "Logging",
    "Should the price field be a float?": "Money",
    "the timestamps on the dashboard are off by an hour, probably a time zone thing": "Time zones",
    "Where is refund_order meant to be called?": "Refunds",
    "how does auth work here": "Authentication",
    "cafe MENU": "Café menu",
    "登录按钮应该用什么颜色？": "登录页面",
    "帮我写一个开发票的函数": "发票",
    "I've been looking at the admin screen all morning and the product owner wants a list of all invoices that loads "
    "quickly. Can you build the list endpoint, with a cursor if that's what we do, "
    "and wire it to the table?": "Pagination",
}
UNRELATED = [
    "hi",
    "Hello, how are you today?",
    "Thanks, that looks good!",
    "Yes, go ahead",
    "ok continue",
    "你好",
    "谢谢，继续",
    "What's the weather in Paris?",
    "Tell me a joke",
    "Rename the variable tmp to buffer in parser.py",
    "Why does the build fail on Windows?",
    "Run the tests and fix what fails",
    "Explain what this function returns",
    "Remove the unused imports from the main module",
    "Sort this list by name",
    "Upgrade numpy and check that nothing breaks",
    "Add a docstring to every public class",
    "把这个函数改成异步的",
]
