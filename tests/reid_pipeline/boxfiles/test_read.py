import pytest

from maf_core import InputError
from reid_pipeline.results.mot import read_mot

ROWS = [[1, 7, 10.5, 20, 30, 60, 0.9], [2, 7, 1012.5, 21, 30, 60, 1]]
CLEAN = "1,7,10.5,20,30,60,0.9,-1,-1,-1\n2,7,1012.5,21,30,60,1,-1,-1,-1\n"
CORNERS = "1,7,10.5,20,40.5,80,0.9\n2,7,1012.5,21,1042.5,81,1\n"
FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "padded": CLEAN.replace(",", ", "),
    "spaces": CLEAN.replace(",", "  "),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1012", "1.012"),
    "thousands": CLEAN.replace("1012.5", '"1,012.5"').replace("0.9", "90%"),
    "full width": CLEAN.replace("7", "\uff17"),
    "comments": "# from our detector\nFrame,ID,bb_left,bb_top,bb_width,bb_height,conf\n\n" + CLEAN + ",,,,\n",
    "quotes": '"frame_id","track_id","x","y","w","h"\n"1","7","10.5","20","30","60","0.9"\n2.0,7.0,1012.5,21,30,60',
    "embeddings": CLEAN.replace("\n", ",0.125" * 2048 + "\n"),
    "world": "<frame>, <id>, <bb_left>, <bb_top>, <bb_width>, <bb_height>, <conf>, <x>, <y>, <z>\n" + CLEAN,
    "title": "Lobby, 14 March 2026,,,,,\n2026\n\n" + CLEAN,
    "title and corners": "Lobby export\nFrame #,Track ID,X1 (px),Y1 (px),X2 (px),Y2 (px),Confidence\n" + CORNERS,
    "numpy": "# frame id x0 y0 x1 y1 score\n" + CORNERS.replace(",", " "),
    "centres": "frame,id,cx,cy,w,h,conf\n1,7,25.5,50,30,60,0.9\n2,7,1027.5,51,30,60,1",
    "any order": ",score,h,w,top,left,id,frame,track_id\n0,0.9,60,30,20,10.5,1,1,7\n1,,60,30,21,1012.5,2,2,7",
    "a time called t": "f,t,trk,x,y,w,h,certainty\n1,0,7,10.5,20,30,60,0.9\n2,0.04,7,1012.5,21,30,60,1",
    "initials": "frame,target,t,l,w,h,conf\n1,7,20,10.5,30,60,0.9\n2,7,21,1012.5,30,60,1",
    "picture's size": "frame,id,xmin,ymin,xmax,ymax,score,width,height\n" + CORNERS.replace("\n", ",1920,1080\n"),
    "joined": "".join(f"frame,id,x1,y1,x2,y2,score\n{row}\n" for row in CORNERS.split()),
    "class names": "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame\n"
    "10.5,20,40.5,80,3,0.9,7,person,1\n5,5,90,50,0,0.9,7,car,1\n1012.5,21,1042.5,81,3,1,7,Person,2",
    "class numbers": "frame,id,x1,y1,x2,y2,score,cls\n" + CORNERS.replace("\n", ",0\n") + "1,8,5,5,90,50,0.8,1",
    "unnamed classes": CLEAN.replace("-1,-1,-1", "0,5") + "1,8,5,5,90,50,0.8,2,6",
    "unnamed count": "1,7,10.5,20,30,60,0.9,0\n2,7,1012.5,21,30,60,1,1",
    "world position": CLEAN.replace("-1,-1,-1", "4,5,0", 1).replace("-1,-1,-1", "1,5,0"),
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "boxes.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_mot(tmp_path / "boxes.txt").tolist()

    return read


@pytest.mark.parametrize("form", FORMS)
def test_a_file_is_read_however_it_was_saved(read, form):
    assert read(FORMS[form]) == ROWS


def test_boxes_with_no_id_are_detections(read):
    assert read("frame,x,y,w,h\n1,5,6,30,60") == read("1,,5,6,30,60") == [[1, -1, 5, 6, 30, 60, 1]]


@pytest.mark.parametrize("text", ["", "frame,id,x,y,w,h\n"])
def test_a_file_may_hold_nobody(read, text):
    assert read(text) == []


def test_ids_of_64_bits_stay_apart(read):
    ids = [2**63 + 1, 2**63 + 2, 2**64 - 1, 2**63 + 1]
    rows = read("".join(f"{frame},{identity},5,5,30,60\n" for frame, identity in enumerate(ids, start=1)))
    first, second, untracked, again = (row[1] for row in rows)
    assert (untracked, again) == (-1, first)
    assert len({first, second, untracked}) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,7,1,1,30,60", "line 1, has frame 0, .* add 1"),
        (CLEAN + "3,7,1,1,30", 'line 3, .* its height is ""'),
        ("3,7,1\n" + CLEAN, "line 1, is not a row"),
        ("1,7,nan,1,30,60", 'line 1, .* its left is "nan"'),
        ("1.5,7,1,1,30,60", "line 1, has the frame 1.5"),
        ("1;7;1,012;21;30;60", "decimals or thousands"),
        ("1,1.05E+19,1,1,30,60", "lost digits"),
        ("time,id,x1,y1,x2,y2\n" + CORNERS, 'line 1, is a header with no column "frame"'),
        ("Bild;Nr;links;oben;rechts;unten\n" + CORNERS, "is a header with no column"),
        ("".join(f"{n},7,{9 * n},20,{9 * n + 30},80\n" for n in range(1, 20)), "look like right and bottom edges"),
        ("frame,id,x1,y1,x2,y2\n1,7,200,100,30,60", "most boxes have no width"),
        ("camera,frame,x,y,w,h\na,1,5,5,30,60\nb,1,5,5,30,60", '"camera" has several values'),
        ("frame,x,y,w,h,class\n1,5,5,30,60,14\n1,5,5,30,60,6", "neither 0 nor 1"),
        ("frame,x,y,w,h,class\n1,5,5,30,60,Auto\n1,5,5,30,60,Mensch", 'none of the classes Auto, Mensch is "person"'),
        ('1,7,1,1,30,60,1,"tall\n2,7,1,1,30,60,1,\n', "line 1 opens a quote"),
        ("1,0,1,1,30,60\n1,0,50,1,30,60", "line 2, gives frame 1 a second box with id 0; .* the id -1"),
        ("1,-1,0.5,0.5,0.1,0.3", "give pixels"),
        ('{"boxes": []}', "holds no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8 text"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
