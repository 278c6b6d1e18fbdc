from crowdchat.console.tabs import TABS, Tab

TABS.add(Tab(10, "Overview", "console:study"))
TABS.add(Tab(20, "Conversations", "console:conversations"))
TABS.add(Tab(40, "Workers", "console:workers"))
TABS.add(Tab(70, "Pay", "console:pay"))
TABS.add(Tab(90, "Set-up", "console:setup"))
TABS.add(Tab(100, "Preview", "console:preview"))
