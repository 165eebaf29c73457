"""English words of praise and of blame, each with words that say the reverse. Model-written.

On each line the words before `>` are replaced by those after it, and never the other way: those
are plain words that fit most places. Adverbs and inflections are derived.
"""

ADJECTIVES = """
tremendous phenomenal sensational stupendous stellar dazzling breathtaking > dreadful dismal awful
exquisite ravishing luminous radiant lush sumptuous lavish glowing > drab ugly dreary
majestic grand monumental epic towering mighty regal imposing > feeble puny modest tedious
magical enchanting wondrous miraculous heavenly divine > dreary dismal tedious dreadful
mesmerizing hypnotic spellbinding enthralling arresting intoxicating > tedious numbing dull
exhilarating electrifying rousing stirring bracing invigorating > numbing tedious dull
stimulating provocative thought-provoking illuminating enlightening > mindless tedious pointless
informative educational instructive revealing > uninformative useless pointless
gifted adept proficient expert masterly virtuoso > untalented inept mediocre clumsy
assured poised self-assured commanding authoritative > shaky awkward hesitant
first-rate top-notch exemplary sterling superlative prime unmatched > second-rate poor mediocre
immaculate pristine seamless faultless > sloppy flawed shoddy
timeless enduring lasting classic indelible haunting resonant > forgettable dated disposable
groundbreaking innovative visionary revolutionary pioneering seminal > derivative tired stale
adorable cute sweet-natured winning winsome beguiling disarming > annoying irritating obnoxious
charismatic magnetic alluring seductive sexy sensual glamorous stylish > bland dull charmless drab
irresistible infectious addictive > tiresome irritating resistible
playful whimsical quirky offbeat zany breezy sprightly > tiresome labored leaden
sly wry droll snappy sparkling > lame leaden labored
uproarious riotous comical hysterical > unfunny tedious tiresome
jolly merry sunny upbeat exuberant buoyant festive > gloomy dreary glum
passionate ardent spirited enthusiastic fervent soulful > lifeless listless indifferent
vigorous kinetic propulsive electric lively vital > sluggish limp inert
heartwarming warmhearted warm-hearted big-hearted life-affirming feel-good > depressing cold
heartbreaking wrenching heart-wrenching stirring emotional > mawkish hollow maudlin
sensitive sympathetic empathetic caring loving affectionate > insensitive callous cold
earnest heartfelt candid forthright > insincere phony cynical
intimate personal > impersonal distant
nuanced layered textured intricate multilayered > simplistic flat shallow
astute shrewd incisive observant savvy canny penetrating > obtuse clueless shallow
literate articulate eloquent lyrical poetic expressive evocative > clumsy flat leaden
artful tasteful skillful well-crafted crafty > artless clumsy inept
mature grown-up > immature childish juvenile
balanced even-handed evenhanded measured > unbalanced one-sided lopsided
precise exact rigorous detailed scrupulous > sloppy vague careless
concise succinct lean economical compact streamlined > bloated rambling flabby
sleek chic fashionable hip trendy > clunky dowdy tacky
fearless gutsy valiant heroic gallant audacious adventurous > timid cowardly
noble honorable honourable respectable laudable praiseworthy > shameful deplorable contemptible
acclaimed celebrated renowned beloved esteemed legendary distinguished > reviled forgotten despised
notable noteworthy formidable considerable substantial > negligible forgettable unremarkable
satisfactory serviceable passable okay > unsatisfactory poor dreadful
beneficial productive constructive fruitful profitable lucrative > harmful useless wasteful
priceless invaluable indispensable precious > worthless useless
desirable inviting enticing tempting > undesirable uninviting repellent
reassuring comforting encouraging heartening > worrying discouraging depressing
faithful loyal devoted dedicated committed trustworthy > unfaithful disloyal indifferent
supportive cooperative accommodating considerate gracious hospitable > unhelpful rude hostile
knowledgeable experienced seasoned qualified > clueless inexperienced
versatile flexible adaptable > limited rigid inflexible
intuitive user-friendly straightforward accessible > confusing awkward inaccessible
spacious roomy airy > cramped tiny
ample abundant plentiful > meager scarce
timely > untimely dated
spontaneous naturalistic lifelike unforced > forced mechanical stilted
picturesque scenic > ugly drab
serene tranquil > noisy chaotic
yummy scrumptious succulent savory juicy flavourful appetizing > bland tasteless disgusting
fragrant aromatic > smelly foul
luxurious deluxe premium upscale > shabby cheap
triumphant victorious > disastrous unsuccessful
incomparable unparalleled singular uncommon > ordinary unremarkable
eerie chilling creepy unnerving > tame dull
rotten crappy crummy shitty godawful ghastly hellish execrable odious > great wonderful excellent
disastrous catastrophic dire calamitous horrendous horrific > wonderful superb splendid
vile foul repulsive repugnant repellent revolting loathsome sickening > delightful lovely charming
despicable contemptible disgraceful shameful reprehensible > admirable commendable
grotesque monstrous garish gaudy lurid unsightly > beautiful elegant tasteful
sleazy trashy smutty tawdry seedy obscene raunchy > classy tasteful wholesome
insufferable unendurable excruciating agonizing torturous punishing > delightful enjoyable
infuriating maddening exasperating aggravating irksome bothersome > delightful pleasing charming
embarrassing humiliating cringeworthy mortifying > impressive admirable delightful
laughable risible preposterous nonsensical senseless outlandish > convincing believable sensible
moronic brainless witless dim-witted asinine dopey daft clueless ignorant > clever smart witty
childish juvenile infantile immature sophomoric puerile > mature sophisticated
repetitive repetitious monotonous redundant samey > varied inventive fresh
interminable endless overlong long-winded talky wordy > brisk concise absorbing
ponderous lumbering leaden turgid laborious labored laboured stodgy > nimble lively brisk
lethargic inert torpid soporific sleepy numbing mind-numbing deadly > lively thrilling energetic
humdrum mundane routine pedestrian prosaic run-of-the-mill workmanlike > inspired exciting fresh
insipid tepid lukewarm lackluster lacklustre anemic colorless toothless > vivid spirited bold
uninvolving unengaging unexciting unmoving unaffecting > engaging gripping moving
unimaginative unoriginal hackneyed cliched clichéd shopworn threadbare > original fresh inventive
recycled rehashed warmed-over worn stereotypical by-the-numbers > fresh original
corny hokey schmaltzy mawkish saccharine syrupy treacly soppy > heartfelt touching moving
melodramatic overheated histrionic hammy shrill strident bombastic > restrained subtle understated
heavy-handed ham-fisted preachy didactic unsubtle sanctimonious > subtle deft understated
self-indulgent self-important self-conscious indulgent self-satisfied > disciplined modest
wooden stiff stilted mechanical robotic mannered strained > natural lively convincing
soulless heartless sterile joyless charmless bloodless passionless > soulful warm charming
one-dimensional two-dimensional cardboard cartoonish underdeveloped > rich complex convincing
vacuous vacant slight trifling inconsequential disposable lightweight > substantial profound rich
aimless meandering rambling directionless shapeless unfocused > focused purposeful tight
disjointed jumbled choppy scattered haphazard fragmented convoluted > coherent seamless clear
incomprehensible impenetrable baffling unintelligible murky opaque > clear lucid accessible
slapdash slipshod half-baked lazy lax perfunctory hasty rushed amateur > careful polished thorough
misguided ill-conceived misconceived wrongheaded ill-advised > inspired smart clever
miscast > well-cast
hapless hopeless incapable unfit unskilled untalented > capable talented gifted
shaky wobbly creaky rickety ragged patchy spotty > solid steady assured
second-rate third-rate subpar substandard low-rent cut-rate > first-rate excellent superb
underwhelming unremarkable undistinguished middling so-so > remarkable impressive outstanding
unappealing unlikable unlikeable unsympathetic off-putting distasteful > appealing likable charming
unbelievable far-fetched improbable inauthentic bogus > believable convincing
gratuitous excessive superfluous > fitting welcome essential
exploitative cynical mean-spirited hateful vicious malicious spiteful > humane generous kind
condescending patronizing dismissive disrespectful snobbish abusive > respectful courteous
dour sullen morose somber mopey > cheerful lively
distracting intrusive jarring > unobtrusive fitting
unfortunate regrettable lamentable sorry > fortunate welcome happy
problematic questionable dubious troubling worrying > sound admirable reassuring
defective broken buggy glitchy malfunctioning damaged unusable > flawless reliable perfect
greasy soggy watery rancid moldy mouldy inedible burnt overcooked undercooked > delicious tasty
smelly stinky grimy grubby dingy shabby dilapidated dusty stained > spotless clean pristine
cumbersome unwieldy bulky fiddly > handy compact convenient
misleading deceitful shady > honest accurate
meager meagre scant paltry skimpy sparse > generous ample rich
wasteful detrimental destructive damaging > useful beneficial
furious outraged livid irritated frustrated displeased appalled dismayed > delighted pleased
underwhelmed unimpressed unmoved > impressed moved
amazed enchanted captivated charmed enthralled entertained > bored annoyed disappointed
"""

VERBS = """
relish savor savour treasure > resent dread
dazzle astonish amaze astound enthrall enchant mesmerize beguile > bore disappoint annoy
grip rivet intrigue absorb > bore lose
excite exhilarate electrify energize invigorate stimulate > bore numb exhaust
uplift hearten > depress
resonate > fizzle
thrive flourish prosper blossom > flounder fail
crackle sizzle glow > fizzle drag
illuminate clarify > obscure muddle
redeem rescue salvage > ruin doom
honor honour > insult betray
commend congratulate compliment > criticize blame
nail master perfect > botch bungle
abhor > love adore
regret > enjoy cherish
dread > relish welcome
suck stink reek > rock shine excel
bomb misfire flounder founder sputter stall collapse > succeed soar shine
meander ramble wander lumber limp trudge sag lag > glide soar flow
grate irk aggravate exasperate infuriate offend insult nauseate > delight charm please
botch bungle fumble mishandle butcher mangle > nail master
squander > use
mar wreck cheapen taint sabotage cripple hamper > enrich elevate enhance
plague burden > bless grace
trivialize exploit > honor respect
confuse baffle bewilder > enlighten intrigue
alienate > engage
cringe wince yawn > smile cheer
complain whine gripe > rave
struggle > manage
degenerate deteriorate devolve > blossom evolve
"""

NOUNS = """
masterwork knockout standout blockbuster powerhouse milestone landmark > dud disaster flop
miracle wonder revelation sensation > disaster letdown mess
blast hoot riot > bore drag chore
feast > chore slog
feat coup > failure blunder
highlight > lowlight
bliss enjoyment amusement glee ecstasy > misery boredom tedium
satisfaction > frustration disappointment
charm charisma appeal allure > blandness dullness
grace elegance finesse poise polish > clumsiness awkwardness
skill talent mastery craftsmanship artistry prowess competence > ineptitude incompetence
flair verve panache gusto zest vitality vigor exuberance > lethargy dullness
energy momentum > lethargy inertia
passion enthusiasm > indifference apathy
warmth tenderness compassion empathy humanity sensitivity > coldness cruelty indifference
honesty sincerity integrity authenticity candor > dishonesty insincerity phoniness
creativity originality imagination ingenuity inventiveness freshness > banality laziness
insight depth nuance subtlety > banality shallowness
clarity coherence precision > confusion sloppiness
confidence assurance > hesitation uncertainty
courage bravery > cowardice timidity
excellence perfection greatness > mediocrity
magic > tedium
suspense tension > tedium boredom
laugh chuckle > groan yawn
laughter > groaning boredom
admiration acclaim appreciation respect gratitude > contempt scorn
tribute compliment > insult
blessing bonus godsend > curse burden
bargain > rip-off
paradise > hell
relief > letdown
fiasco debacle catastrophe travesty abomination atrocity monstrosity > triumph masterpiece marvel
misfire turkey stinker clunker bomb wreck shambles > triumph gem winner
letdown downer bummer > delight treat joy
snooze snoozer yawner slog drag > thrill delight blast
disgrace insult > credit tribute
drivel tripe dreck schlock hokum twaddle claptrap muck filth > gold brilliance
torture agony torment > bliss joy pleasure
annoyance nuisance hassle headache irritation frustration > pleasure delight joy
ineptitude incompetence clumsiness sloppiness laziness > skill mastery care
mediocrity banality blandness dullness monotony > brilliance originality excitement
pretension pretentiousness arrogance > modesty humility
cliche cliché platitude stereotype > surprise insight
retread rehash ripoff rip-off knockoff > original reinvention
blunder misstep mistake miscalculation > triumph masterstroke
shortcoming defect deficiency > strength virtue
muddle jumble hodgepodge mishmash > marvel delight
scam sham fraud > bargain gem
pity > joy relief
complaint gripe > compliment
moron imbecile hack > genius master
disgust disdain > admiration delight
"""
