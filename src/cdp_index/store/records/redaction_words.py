"""Everyday English words that are next to nobody's name."""

_WORDS = """
a about above account actually ad admin ads after again against all almost already also always am
amazing and android angry annoyed another any anymore anyone anything app apple apps are around as
at awesome awful baby back bad be because been before being below better big billing blank boy
broken bug but by came can cannot cant car cat change channel company cool correct could crazy
customer customers dad dear developer developers devs did different disappointed does dog doing
done dont down dude each edit else email empty english enough error even ever every everyone
everything everywhere family fan fans fast few fine first fix folks for free friday friend from
frustrated fun game gamer games gaming get gets girl give glad go going gone google got great guy
guys had happy hard has hate have having hello help her here hey hi him his home how i if im in
incorrect instead internet into invalid ios iphone is issue issues it its just keep know lady last
life like linux listener little live lol longer lot lover mac made make man many me member mine
missing mobile mom monday money more most much music must my name need never next nice no nobody
none nor not nothing now of off official oh ok okay old on once one online only or other otherwise
our out over own password paying people person phone play player please plus premium pretty pro
problem real really regards reset right sad said same saturday say see service she should shown
since so some someone something song songs sorry sound spelt staff star stars still stop stuck
student subscriber sunday super support sure team tech terrible than thank thanks that the their
them then there these they thing things think this those though thursday time tired to today too
true try tuesday unable under unhappy until up update upset us use used useless user users using
very video want was way we web wednesday well were what when where which while who why windows with
without work works world worst would wrong yes yet you your yours
"""
COMMON = frozenset(_WORDS.split())
