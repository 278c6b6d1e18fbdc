from crowdchat.cli import main

main()
