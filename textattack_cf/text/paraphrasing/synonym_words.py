"""Lists of everyday English words and phrases with the same meaning.

A `;` separates the groups. The members of a group replace one another. Those after a `>` are only
put in and never replaced, because they have other senses too: in "tale > story", "tale" may become
"story", but not the reverse. Nouns and verbs are inflected where they are used.
"""

NOUNS = """
movie, film > motion picture; tale > story; storyline > plot; story > tale, narrative;
actor > performer; filmmaker > moviemaker; moviegoer, filmgoer; screenplay > script; song > tune;
ending > conclusion, finale; beginning > start; joke > gag; photo, photograph > picture;
author > writer; protagonist > main character; villain > bad guy; television, TV; ad, advertisement;
child, kid > youngster; teenager, teen > adolescent; baby > infant; mom, mother; dad, father;
guy > man; lady > woman; buddy, pal > friend; colleague, coworker; boss > manager;
employee > staff member, worker; customer, client; doctor, physician; lawyer, attorney;
cop, police officer; pupil > student; teacher > instructor; buyer, purchaser; seller, vendor;
merchant, retailer > seller; recipient > receiver; owner > holder; company > firm; shop, store;
job > occupation; salary > pay; profession, occupation; car, automobile > vehicle; bike, bicycle;
plane, airplane, aircraft; taxi, cab; truck, lorry; road > street; highway > motorway;
trip, journey; vacation > holiday; holiday > vacation; country > nation; city > town;
location > place; area > region; house > home; apartment > flat; sofa, couch; rug, carpet;
garbage, trash, rubbish; restroom, bathroom; elevator > lift; stone, rock; ocean, sea;
forest > woodland; sidewalk, pavement; shore > coast; crowd > throng; phone > telephone, handset;
cellphone, cell phone, mobile phone; app > application; website > site; computer > PC;
laptop > notebook computer; password > passcode; email > email message;
ATM, cash machine > cashpoint; fee > charge; price > cost; cost > price; expense > cost;
refund, reimbursement; discount > price reduction; parcel, package; shipment > delivery;
invoice > bill; gift > present; item > product; product > item; tax > levy;
problem > issue, difficulty; issue > problem; mistake, error; blunder > mistake; flaw, defect;
glitch > fault; weakness, shortcoming; drawback, disadvantage, downside; benefit, advantage;
danger > hazard, peril; catastrophe, disaster; failure > flop; triumph > success; victory > win;
accomplishment, achievement; masterpiece > masterwork; delight > joy; pleasure > delight;
idea, notion > concept; topic > subject; goal, objective > aim; purpose > aim; result, outcome;
reason > explanation; answer, reply, response; question > query; inquiry > question;
procedure > process; option > choice; choice > option; chance > opportunity; rule > regulation;
limit > cap, ceiling; restriction, limitation; quantity > amount; portion > part; kind, sort, type;
remainder > rest; middle > center; era > period; delay > holdup; attempt > try; task > chore;
feeling > emotion; emotion > feeling; opinion > view; viewpoint, perspective, point of view;
talent > gift; skill > ability; quarrel > argument; conversation > talk; remark > comment;
illness, sickness; disease > illness; medicine, medication; pill > tablet; injury > wound;
stomach > belly; murder > killing; thief > robber; jail, prison; battle > fight; enemy > foe;
scent, aroma > smell; flavor > taste; beverage > drink; document > paper;
notification > notice, alert; feature > function; payment > transaction;
withdrawal > cash-out; top-up > reload, topup; transfer > remittance; deposit > pay-in;
PIN > PIN code, secret number; passcode > password, access code;
salary > wage, paycheck; wallet > billfold; surcharge > fee;
requirement > condition, prerequisite; step > stage; method > way, means;
address > street address; machine > device; device > gadget; replacement > substitute;
amount > sum; duration > length of time; deadline > due date; mail > post;
source > origin; copy > duplicate; booking, reservation;
ticket > pass; meal > dish; restaurant > eatery; waiter > server; hotel > inn; review > write-up;
director > filmmaker; audience > crowd; viewer > spectator; scene > sequence; plot > storyline;
performance > portrayal; script > screenplay; sequel > follow-up; documentary > nonfiction film;
comedy > comic film; portrait > portrayal; effort > endeavor; piece > work; moment > instant;
mess > muddle, shambles; cliche, cliché > platitude; treat > delight; gem > jewel; laugh > chuckle;
thrill > kick; touch > hint; theme > motif; mood > atmosphere; pace > tempo;
disappointment > letdown; bore > drag; premise > setup; spirit > soul; vision > outlook
"""

# Nouns that are not put in the plural.
MASS_NOUNS = """
help, assistance; information, info; money > funds, cash; cash > money; advice > guidance;
luggage, baggage; clothes, clothing; staff > personnel; people > folks; happiness > joy;
sadness, sorrow; anger > rage; fear > dread; courage, bravery; boredom, tedium; stupidity, idiocy;
nonsense > drivel; intelligence > intellect; honesty > sincerity; freedom, liberty;
strength > power; energy > vigor; charm > appeal; excitement > thrills; proof > evidence;
permission > authorization; identification > ID; shipping > delivery; verification > confirmation;
dialogue > dialog; trouble > difficulty; identity > ID; funds > money; humor > wit; wit > humor;
beauty > loveliness; grace > elegance; passion > fervor; suspense > tension; depth > profundity;
warmth > tenderness; insight > perception; originality > novelty; violence > brutality;
pain > suffering; despair > hopelessness; fun > enjoyment; entertainment > amusement
"""

VERBS = """
begin, start; finish > complete; remain > stay; seem > appear; occur > happen, take place;
try > attempt; attempt > try; require > need; assist > help; purchase > buy; choose, select > pick;
allow, permit; forbid, prohibit > ban; reject > refuse, decline; decline > reject, refuse;
refuse > decline; call off > cancel; postpone > delay; halt > stop; fix, repair; solve, resolve;
alter, modify > change; edit > modify; delete, erase > remove; verify > confirm; confirm > verify;
check > verify; examine, inspect; investigate > look into; activate > enable;
disable, deactivate > turn off; unblock, unlock; link > connect; connect > link; reverse > undo;
revert > reverse; refund, reimburse; withdraw > take out; charge > bill; send > dispatch;
arrive > turn up, show up; show up, turn up > appear; depart > leave; go back > return;
come back > return; continue > go on; work > function; use > utilize; utilize > use;
supply > provide; provide > offer; obtain, acquire > get; receive > get; retain > keep;
locate > find; discover > find; find out, figure out > work out; misplace > lose;
contact > get in touch with; inform, notify > tell; reply, respond; inquire > ask; speak, talk;
shout, yell; cry > weep; mention > note; explain > clarify; describe > depict; depict, portray;
demonstrate > show; display > show; reveal > disclose; hide, conceal; suggest > propose;
recommend > suggest; understand > comprehend, grasp; recognize > identify;
remember, recall > recollect; think > believe; suppose > guess; notice > spot; anticipate > expect;
imagine > picture; decide > determine; intend > plan; enjoy > like, relish; adore > love;
love > adore; hate, detest, loathe, despise; admire > respect; amaze, astonish, astound;
scare, frighten; annoy, irritate; bother > trouble; confuse, baffle, perplex;
captivate, fascinate, enthrall; entertain > amuse; disappoint > let down; ruin > wreck, spoil;
destroy > wreck; harm > hurt; injure > hurt; attack > assault; defeat > beat; create > produce;
construct > build; build > construct; establish > set up; set up > configure; improve > enhance;
increase > raise; reduce, decrease > lower; exceed > surpass; combine > merge;
achieve, accomplish > attain; succeed > prevail; endure > withstand; tolerate > put up with;
avoid > dodge; prevent > stop; protect > shield; rescue > save; abandon > desert; replace > swap;
contain > include; resemble > look like; explore > examine; offer > provide;
vanish, disappear; collapse > fall apart; leap > jump; toss > throw; grab > seize; stroll > walk;
gather > collect; shut > close; participate > take part; reside > live; relocate > move;
die > pass away; hire > employ; watch > view; register > sign up; sign up > register;
log in, sign in; look for, search for > seek; wait for > await; ask for > request;
rely on, depend on; turn into > become; top up > reload; cancel > call off, annul;
exchange > convert, swap; convert > exchange; transfer > move, wire; deposit > pay in;
freeze > suspend; block > freeze; expire > run out; steal > swipe; deny > refuse; order > request;
deliver > bring; process > handle; dispute > contest; deduct > take off;
go through > clear; stop working > cease functioning; prove > establish;
spend > expend; visit > go to; travel > journey; pay for > cover;
capture > seize; convey > communicate; evoke > conjure; suffer > endure; struggle > strive;
waste > squander; bore > weary; drag > plod; shine > sparkle; celebrate > honor; deserve > merit
"""

# These say the same only before an object, as in "get a ticket" but not "get tired".
TRANSITIVE_VERBS = """
get > receive, obtain; buy > purchase; need > require; help > assist; find > locate;
change > alter, modify; keep > retain; show > display; close > shut; track > trace; accept > take;
request > ask for; end > terminate; stop > halt; add > put in; pick > choose; handle > deal with
"""

# Adjectives, adverbs and other words that are not inflected.
MODIFIERS = """
good > fine; great > excellent, terrific; excellent, superb, outstanding, first-rate;
wonderful, marvelous, terrific, fantastic, fabulous > splendid; brilliant > superb, dazzling;
amazing, astonishing, astounding > incredible; remarkable, extraordinary, exceptional;
impressive > striking; beautiful, lovely, gorgeous; attractive > good-looking; cute > adorable;
nice > pleasant; pleasant > agreeable; enjoyable > pleasurable; entertaining > enjoyable, diverting;
delightful > charming; charming > delightful, endearing; likable, likeable > appealing;
funny > humorous, amusing, comical; amusing, humorous > funny; hilarious > uproarious;
clever, smart, intelligent; witty > clever; wise > sensible; talented, gifted; skillful, skilled;
interesting > intriguing; intriguing, fascinating; gripping, riveting, engrossing > absorbing;
compelling > gripping; engaging > absorbing; exciting, thrilling; touching, poignant > moving;
powerful > potent, forceful; memorable > unforgettable; inventive, imaginative, creative;
thoughtful > reflective; insightful, perceptive; honest > truthful, candid; sincere, heartfelt;
genuine, authentic > real; believable, credible, plausible; convincing > persuasive;
perfect > flawless; elegant > graceful; lively, energetic > spirited; worthwhile > rewarding;
bad > poor, lousy; terrible, awful, dreadful, horrible > atrocious, appalling; lousy > bad;
boring, dull, tedious > tiresome; bland > insipid; mediocre > middling, so-so; lifeless > inert;
stupid, dumb > idiotic; silly > foolish, goofy; ridiculous, absurd, ludicrous, preposterous;
annoying, irritating; disgusting, revolting, repulsive; ugly > unsightly; nasty > unpleasant;
pointless > senseless; useless > worthless; shallow, superficial; clumsy, awkward;
sloppy > careless; predictable > unsurprising; trite, hackneyed, clichéd; corny, cheesy;
flawed > imperfect; weak > feeble; uneven > patchy; messy > untidy; confusing, baffling, perplexing;
vague > unclear; disappointing > underwhelming; pretentious > pompous; contrived > forced;
rude, impolite; cruel > brutal; evil, wicked; crazy, insane; strange, odd, weird, peculiar;
bizarre > strange; unusual, uncommon; quirky, offbeat > eccentric; ordinary > commonplace;
typical > usual; usual > normal; famous > well-known, renowned; rare > uncommon; scary, frightening;
creepy, eerie, spooky; disturbing, unsettling > troubling; grim, bleak; gloomy > somber;
depressing > dispiriting; sad > unhappy, sorrowful; unhappy > sad; glad > happy; cheerful > upbeat;
angry > mad; furious > enraged; scared, afraid, frightened; worried, concerned > anxious;
confused, puzzled, perplexed; tired > weary; sick, ill; calm > serene; quiet > hushed; loud > noisy;
gentle > mild; polite, courteous; friendly > amiable; brave, courageous; bold, daring; shy, timid;
wealthy > rich; cheap > inexpensive; expensive, costly, pricey; big, large;
huge, enormous, immense, massive, gigantic; small > little; tiny > minuscule; brief > short;
lengthy > long; quick, rapid, speedy, swift > fast; slow > sluggish; wide, broad; easy > simple;
simple > straightforward; difficult > hard, tough; complicated, complex; important > significant;
crucial, vital, essential; necessary > required, needed; main > chief; primary, principal > main;
obvious, evident > apparent; correct > right, accurate; accurate > correct;
incorrect > wrong, inaccurate; fake, phony > bogus; faulty, defective; damaged > broken;
missing > absent; additional > extra; entire > whole; several > a number of; numerous > many;
multiple > several; various > assorted; similar > comparable; identical > same; sufficient > enough;
suitable, appropriate; possible > feasible; likely > probable; safe > secure;
dangerous, hazardous > unsafe; current > present; previous, prior > earlier; modern, contemporary;
elderly > aged; final > last; initial > first; frequent > regular; maximum > highest, max;
minimum > lowest, min; pending > outstanding, unresolved; urgent > pressing; unknown > unfamiliar;
unauthorized > unapproved; suspicious > dubious; foreign > overseas; abroad, overseas;
available > obtainable; helpful > useful; delicious, tasty; dirty, filthy; comfortable > comfy;
automatic > automated; disposable > single-use; okay > all right, OK; decent > respectable;
strong > powerful; stunning, breathtaking; magnificent > splendid; vivid > lifelike;
refreshing > invigorating; satisfying, gratifying; pleasing > agreeable; appealing > attractive;
admirable, commendable, praiseworthy; effective > successful; subtle > understated;
sweet > endearing; tender > gentle; moving > touching, affecting; heartbreaking > heartrending;
provocative > thought-provoking; intense > fierce; stylish > chic; slick > polished; sharp > keen;
competent > capable; deft, adroit; modest > humble; sentimental > mushy; sappy, mawkish, maudlin;
lame > feeble; stale > tired; thin > flimsy; flimsy > thin; hollow, empty; dreary, drab;
tiresome, wearisome > tedious; repetitive, repetitious > monotonous; forgettable > unmemorable;
formulaic > by-the-numbers; derivative > unoriginal; generic > run-of-the-mill;
conventional > traditional; routine > run-of-the-mill; uninspired, unimaginative;
inept, incompetent; incoherent, muddled; crude > coarse; vulgar > crass; offensive > objectionable;
painful > excruciating; pathetic, pitiful; embarrassing > cringeworthy; frustrating, exasperating;
miserable > wretched; unnecessary, needless > superfluous; excessive > undue;
unbearable, intolerable; implausible > far-fetched; violent > brutal; shocking > startling;
surprising > unexpected; troubled > distressed; very > really, extremely; really > truly;
truly, genuinely > really; extremely > exceedingly; completely, totally, entirely, utterly > wholly;
absolutely > totally; thoroughly > completely; almost, nearly; virtually, practically > almost;
mostly, mainly, largely; partly, partially; somewhat > slightly, rather; slightly > a little;
fairly > reasonably; hardly, barely, scarcely; merely > only, just; simply > just;
especially, particularly; exactly, precisely; approximately > roughly; often, frequently;
sometimes, occasionally > at times; rarely, seldom; usually, normally, typically;
constantly, continually; repeatedly > again and again; maybe, perhaps > possibly; probably > likely;
certainly, definitely, surely > undoubtedly; obviously, clearly; apparently, seemingly;
actually > in fact; basically, essentially; finally, eventually > at last; ultimately, in the end;
quickly, rapidly, swiftly; immediately, right away > at once, straight away;
instantly > immediately; soon > shortly; recently > lately; currently, at the moment > presently;
previously > earlier; suddenly > abruptly; accidentally, by mistake, by accident;
deliberately, intentionally, on purpose; correctly, properly; incorrectly, wrongly;
unfortunately, sadly > regrettably; fortunately, luckily; surprisingly > unexpectedly;
beautifully > gorgeously; badly, poorly; deeply > profoundly; twice, two times; again > once more;
virtual > digital; physical > tangible, actual; international > overseas, foreign; spare > extra;
unrecognized > unfamiliar; stolen > swiped; lost > misplaced; unsuccessful > failed;
older > earlier; smart > brainy; fresh > novel; dark > somber; slight > minor; flat > lifeless;
cold > chilly; warm > cordial; rich > lush; poor > inferior; cheap > cut-price; solid > sturdy;
ambitious > aspiring; earnest > sincere; familiar > well-worn; dead > lifeless; ultimate > final;
worst > poorest; best > finest, greatest; original > novel; unique > one-of-a-kind; deep > profound;
serious > grave; sexy > sultry; wild > untamed; harmless > innocuous; unfunny > humorless;
quite > rather; rather > quite; always > invariably; also > additionally; entirely > fully;
nevertheless, nonetheless; someone, somebody; anyone, anybody; everyone, everybody; no one, nobody;
hi, hello; thanks, thank you
"""

# These say the same only before a noun, as in "the wrong key" but not "it went wrong".
ATTRIBUTIVE_ADJECTIVES = """
wrong > incorrect; whole > entire; extra > additional; hard > difficult, tough; fun > enjoyable;
fine > good; right > correct; real > genuine; fast > quick, rapid; long > lengthy; short > brief
"""

# Phrases that are replaced wherever they occur.
REWORDINGS = """
how do I, how can I > how would I; where do I, where can I; what do I do, what should I do;
can I > could I, may I, am I able to; could I, may I, am I able to > can I; can you, could you;
is it possible to, is there a way to, is there any way to; do I need to, do I have to > must I;
I want to, I would like to, I'd like to > I wish to; I would like, I'd like > I want;
I need to > I have to, I must; have to > need to; has to > needs to; want to > wish to;
wants to > wishes to; had to > needed to; ought to > should; unable to, not able to;
I can't, I cannot > I am unable to; tell me > let me know; let me know > tell me;
how long > how much time; how soon > how quickly; what kind of, what type of, what sort of;
what kinds of, what types of, what sorts of; it looks like, it seems like > it appears that;
going on > happening; I think > I believe; a lot of, lots of > plenty of; a lot > a great deal;
a great deal of > a lot of; a couple of > a few; a bit > a little, slightly; a little bit > a bit;
kind of, sort of; full of, filled with; a while > some time; these days, nowadays;
right now > at the moment; so far > up to now; all the time > constantly;
from time to time, now and then > sometimes; over and over again > repeatedly;
at the same time, simultaneously; for the most part > mostly; in fact > actually;
for example, for instance; of course > naturally; no longer > not anymore; as well > too;
as well as > and also; in addition > also; instead of, rather than; in order to > to;
because of, due to > owing to; because > since; although, even though > though;
despite, in spite of; as if, as though; until, till; upon > on; among, amongst; while > whilst;
toward, towards; prior to > before; regarding, concerning > about;
except for, apart from, aside from; beneath, underneath > under; next to > beside;
in front of > before; more than > over; as soon as possible, asap; every day > daily;
without any, with no; there is no > there is not any; nothing but > only; not very > not especially;
not quite > not entirely; not really > not truly; far too, much too, way too; all but > almost;
by far > easily; more or less > roughly; at times > sometimes; after all > in the end;
manages to > is able to; fails to > does not, does not manage to; turns out to be > proves to be;
ends up, winds up; how many > what number of; isn't working, is not working > is broken;
doesn't work, does not work > is not functioning; didn't work, did not work > failed;
won't work, will not work > fails to function; I don't know, I do not know > I am unsure;
I don't understand, I do not understand > I fail to see; need help > require assistance
"""

# American and British spellings, and other variants of one word.
SPELLINGS = """
color, colour; colors, colours; colorful, colourful; favor, favour; favorite, favourite;
flavor, flavour; honor, honour; humor, humour; labor, labour; behavior, behaviour;
neighbor, neighbour; neighborhood, neighbourhood; center, centre; theater, theatre;
theaters, theatres; liter, litre; gray, grey; defense, defence; offense, offence;
catalog, catalogue; jewelry, jewellery; skeptical, sceptical; cozy, cosy; aging, ageing;
judgment, judgement; canceled, cancelled; canceling, cancelling; traveled, travelled;
traveling, travelling; traveler, traveller; labeled, labelled; marvelous, marvellous;
organize, organise; organized, organised; organization, organisation; realize, realise;
realized, realised; recognize, recognise; recognized, recognised; apologize, apologise;
authorize, authorise; authorized, authorised; unauthorized, unauthorised; analyze, analyse;
criticize, criticise; cheque > check; cheques > checks; programme > program; licence > license;
email, e-mail; emails, e-mails; online, on-line; website, web site; anymore, any more;
alright > all right; cooperate, co-operate; healthcare, health care; percent, per cent
"""
