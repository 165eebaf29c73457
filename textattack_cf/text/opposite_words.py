"""Common English opposites, model-written.

On each line, every word on one side of the bar is an opposite of those on the other side. The
usual ones come first. Adverbs and inflections are derived.
"""

ADJECTIVES = """
good decent fine nice solid | bad poor lousy awful weak
great excellent superb terrific outstanding | terrible awful poor dreadful lousy mediocre
wonderful marvelous fantastic fabulous splendid | awful terrible dreadful horrible miserable
amazing awesome incredible astonishing stunning | awful appalling abysmal atrocious horrid
magnificent glorious sublime spectacular masterful | dismal wretched woeful pitiful pathetic
perfect flawless impeccable ideal | flawed imperfect faulty terrible poor
remarkable exceptional extraordinary special striking | ordinary unremarkable mediocre average
impressive admirable commendable | unimpressive disappointing pathetic deplorable lame
interesting fascinating intriguing absorbing | boring dull tedious uninteresting tiresome
exciting thrilling gripping riveting suspenseful | boring dull tedious tame flat
engaging compelling captivating engrossing involving | boring tedious tiresome dull bland
entertaining enjoyable fun diverting | boring tedious dull tiresome dreary
lively vibrant vivid energetic spirited dynamic | dull lifeless flat listless sluggish static
funny hilarious amusing witty humorous | unfunny dull lame boring humorless
pleasant delightful lovely pleasing agreeable | unpleasant dreadful awful nasty disagreeable
charming appealing endearing likable likeable lovable | annoying irritating obnoxious grating
beautiful gorgeous pretty attractive handsome | ugly hideous horrible unattractive drab
elegant graceful deft nimble smooth | clumsy awkward clunky crude rough
smart clever intelligent brilliant wise ingenious | stupid dumb silly foolish idiotic inane
sensible reasonable logical rational | absurd ridiculous ludicrous unreasonable illogical
thoughtful insightful perceptive | mindless thoughtless shallow simplistic vapid
deep profound rich | shallow superficial thin hollow empty
fresh original inventive imaginative creative | stale tired derivative trite banal formulaic
unique distinctive novel | generic ordinary conventional familiar
surprising unexpected unpredictable | predictable expected obvious unsurprising
inspired inspiring uplifting | uninspired uninspiring depressing dreary
moving touching poignant affecting heartfelt | hollow cloying sappy maudlin cold
memorable unforgettable | forgettable bland unmemorable
convincing believable credible plausible realistic | unconvincing implausible contrived unrealistic
genuine real authentic natural | fake phony artificial false forced
honest sincere truthful frank | dishonest insincere phony manipulative deceptive
modest humble unpretentious | pretentious arrogant pompous smug
subtle delicate understated restrained | crude blatant obvious overblown overwrought
satisfying rewarding fulfilling gratifying | disappointing frustrating unsatisfying
refreshing soothing relaxing | tiresome exhausting stressful irritating
worthwhile valuable useful worthy | worthless useless pointless unworthy
meaningful significant important | meaningless insignificant trivial unimportant pointless
powerful strong potent forceful | weak feeble limp powerless
effective successful efficient | ineffective unsuccessful inefficient futile
talented skilled skillful competent capable accomplished | inept incompetent amateurish talentless
professional polished slick | unprofessional amateurish sloppy shoddy
careful meticulous thorough | careless sloppy reckless
coherent clear lucid focused | incoherent confusing muddled unclear vague
neat tidy orderly organized | messy untidy chaotic disorganized
tight taut crisp brisk | slack bloated plodding sluggish
sharp keen | dull blunt
bold brave daring courageous ambitious | timid cowardly tame safe
happy glad cheerful joyful joyous | sad unhappy miserable gloomy glum
pleased satisfied delighted impressed thrilled | disappointed annoyed dissatisfied upset disgusted
interested excited eager | bored uninterested reluctant
calm relaxed peaceful | angry anxious nervous tense violent
hopeful optimistic promising | hopeless pessimistic bleak grim
proud | ashamed embarrassed
grateful thankful | ungrateful resentful
kind gentle tender compassionate humane | cruel harsh brutal unkind mean
friendly polite courteous respectful | rude unfriendly hostile impolite insulting
warm affectionate | cold cool distant
sweet | sour bitter nasty
generous | stingy selfish greedy
helpful attentive responsive | unhelpful useless inattentive unresponsive
tasteful classy refined sophisticated | tasteless vulgar crass tacky cheesy
harmless innocent | harmful offensive guilty toxic
delicious tasty flavorful | bland tasteless disgusting gross
comfortable cozy painless | uncomfortable painful cramped
bearable tolerable watchable acceptable | unbearable intolerable unwatchable unacceptable
clean spotless pure | dirty filthy impure
healthy | sick unhealthy ill
safe secure | dangerous unsafe risky insecure
reliable dependable stable steady consistent | unreliable unstable erratic uneven inconsistent
sturdy durable robust | flimsy fragile brittle
easy simple effortless | hard difficult complicated complex
convenient handy | inconvenient awkward
cheap affordable inexpensive | expensive costly overpriced
fast quick rapid swift speedy prompt | slow sluggish
early punctual | late overdue
big large huge enormous massive | small little tiny
long lengthy overlong | short brief
tall | short
high | low
wide broad | narrow
thick fat | thin slim
heavy | light
bright colorful colourful | dark dim drab dull
loud noisy | quiet silent soft
hot | cold
wet | dry
soft | hard rough
full | empty
rich wealthy | poor
new modern current | old outdated dated obsolete
young | old elderly
alive | dead
awake | asleep
right correct accurate | wrong incorrect inaccurate
true | false untrue
fair just | unfair unjust
legal lawful legitimate | illegal unlawful fraudulent
valid | invalid expired
possible | impossible
likely probable | unlikely improbable
certain sure confident | uncertain unsure doubtful
able | unable
available | unavailable
necessary essential vital | unnecessary needless optional
adequate sufficient | inadequate insufficient
complete finished whole | incomplete unfinished partial
relevant | irrelevant
appropriate suitable proper | inappropriate unsuitable improper
positive favorable | negative unfavorable
lucky fortunate | unlucky unfortunate
popular famous | unpopular unknown obscure
welcome | unwelcome
superior | inferior
underrated | overrated
same identical similar | different
common usual frequent normal | rare unusual strange odd
open | closed shut
public | private
active | inactive passive idle
busy crowded | quiet empty
present | absent missing
visible | invisible hidden
first | last
next | previous last
maximum | minimum
major | minor
upper | lower
inner internal | outer external
local domestic | foreign international
physical | virtual digital
manual | automatic
temporary | permanent
incoming | outgoing
online | offline
near close | far distant
northern | southern
eastern | western
male | female
black | white
"""

VERBS = """
love adore cherish | hate loathe despise detest
like enjoy appreciate | dislike hate resent
admire respect | despise scorn
praise applaud celebrate | criticize condemn mock
recommend | avoid discourage
succeed triumph excel | fail flop
work deliver | fail
win | lose
soar shine sparkle | sink stumble falter fizzle
fly | drag crawl plod
please delight satisfy impress | annoy disappoint irritate frustrate
entertain amuse engage captivate thrill fascinate | bore annoy
inspire encourage | depress discourage
attract charm | repel disgust
improve enhance enrich elevate | worsen ruin spoil undermine
help benefit | hurt harm hinder suffer
strengthen | weaken
save | waste ruin spend
fix repair | break damage
create build | destroy
have possess offer | lack
capture catch hit | miss
find gain keep | lose
remember | forget
notice | ignore overlook
reward | punish
trust believe | doubt distrust
laugh smile | cry groan frown
live survive | die
agree | disagree
accept approve | reject decline refuse deny
allow permit | forbid block prevent
confirm | cancel deny
support defend | oppose attack
pass | fail
start begin | stop end finish
continue | stop quit
open | close shut
add | remove delete
include | exclude
increase raise grow expand | decrease lower reduce shrink
rise climb | fall drop
buy | sell
send give | receive take get
lend | borrow
deposit | withdraw
charge | refund
push | pull
come arrive stay | go leave depart
enter | exit leave
show reveal | hide conceal
appear | disappear vanish
lock block freeze | unlock unblock unfreeze
enable activate | disable deactivate
connect link | disconnect unlink
install | uninstall
upload | download
import | export
hire | fire
ask | answer
sit | stand
walk | run
sleep | wake
"""

NOUNS = """
success triumph hit winner | failure disaster flop loser
masterpiece gem classic marvel | mess disaster dud failure
pleasure joy delight treat | pain chore bore misery ordeal
fun excitement thrill | boredom tedium
achievement accomplishment | failure embarrassment disappointment
strength virtue merit asset | weakness flaw fault problem
advantage benefit | disadvantage drawback
treasure gold | trash garbage junk rubbish crap
beauty | ugliness
intelligence wit brilliance wisdom | stupidity idiocy
sense | nonsense
genius | idiot fool
love affection | hate hatred contempt
happiness | sadness misery
hope | despair
praise | criticism
pride | shame
comfort | discomfort pain
kindness | cruelty
truth | lie
friend ally | enemy
hero | villain
dream | nightmare
heaven | hell
peace | war
order | chaos
victory | defeat
profit gain | loss
abundance wealth plenty | lack shortage
increase rise | decrease fall decline
improvement | decline setback
deposit | withdrawal
credit | debit
buyer | seller
sender | recipient
question | answer
start beginning | end
arrival | departure
top | bottom
front | back
day morning | night evening
summer | winter
past | future
life | death
man | woman
boy | girl
child | adult
"""

# These have no inflections.
OTHERS = """
well | badly poorly
better | worse
best | worst
more | less fewer
most | least
many | few
much | little
always often | never rarely seldom
everything something | nothing
everyone everybody someone | nobody
everywhere somewhere | nowhere
all | none
fully completely thoroughly | barely hardly scarcely
thankfully fortunately luckily happily | sadly unfortunately regrettably
with | without
before | after
above over | below under
inside indoors | outside outdoors
up | down
together | apart alone
"""
