from crowdchat.background.ticker import run_ticker

main = run_ticker
