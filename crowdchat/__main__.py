from crowdchat.cli import main

main(prog_name="crowdchat")
