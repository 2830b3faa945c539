"""Landmark files laid out as other programs write them. Each holds POINTS: the nose tip, an eye corner, and a gap."""

import math

NAMES = ("prn", "ex_l", "gn")
POINTS = [[1.5, -2, 3], [40, 30.25, -35], [math.nan] * 3]

FOREIGN = {
    "long.csv": "landmark,x,y,z\nprn,1.5,-2,3\nex_l,40,30.25,-35\ngn,,,\n",
    "excel.csv": "\ufeffStudy 3;;;\r\n;;;\r\nName;X (mm);Y (mm);Z (mm)\r\nPronasale;1,5;-2;3\r\n;;;\r\n"
    "Exocanthion left;40;30,25;-35\r\nGN;NA;NA;NA\r\n;;;\r\n",
    "r.csv": '"","scan","landmark","z","y","x"\n"1","a","prn",3,-2,1.5\n"2","a","ex_L",-35,30.25,40\n'
    '"3","a","gn",NA,NA,NA\n',
    "wide.csv": "id,age,prn.X,prn.Y,prn.Z,exL.X,exL.Y,exL.Z,gn.X,gn.Y,gn.Z\na,31,1.5,-2,3,40,30.25,-35,,,\n",
    "headless.tsv": "prn\t1.5\t-2\t3\nleft ex\t40\t30.25\t-35\ngn\tnan\tnan\tnan\n",
    "slicer.csv": "label,r,a,s,defined\nprn,-1.5,2,3,1\nex_l,-40,-30.25,-35,1\ngn,0,0,0,0\n",
    "ras.mrk.json": '{"markups": [{"type": "Line"}, {"type": "Fiducial", "coordinateSystem": "RAS", "controlPoints": ['
    '{"label": "prn", "position": [-1.5, 2, 3]}, {"label": "ex_l", "position": [-40, -30.25, -35]},'
    '{"label": "gn", "position": [0, 0, 0], "positionStatus": "undefined"}]}]}',
    "old.fcsv": "# Markups fiducial file version = 4.10\n# CoordinateSystem = 0\n"
    "a,-1.5,2,3,0,0,0,1,1,1,0,prn,,\nb,-40,-30.25,-35,0,0,0,1,1,1,0,ex_l,,,2,0\nc,0,0,0,0,0,0,1,1,1,0,gn,,,0,0\n",
    "picked.pp": '<!DOCTYPE PickedPoints>\n<PickedPoints><DocumentData><templateName name=""/></DocumentData>\n'
    '<point name="prn" z="3" y="-2" x="1.5" active="1"/><point x="40" y="30.25" z="-35" active="1" name="ex_l"/>\n'
    '<point x="0" y="0" z="0" active="0" name="gn"/></PickedPoints>',
    "labelled.ljson": '{"version": 3, "groups": {"LJSON": {"labels": [{"label": "prn", "mask": [0]}, {"label": "ex_l",'
    '"mask": [1]}, {"label": "gn", "mask": [2]}], "landmarks": {"points": [[1.5, -2, 3], [40, 30.25, -35],'
    "[null, null, null]]}}}}",
    "bosphorus.lm3": "# Bosphorus 3D Face DB - 3D Landmarks\n\n3 landmarks\nNose tip\n1.5 -2 3\n"
    "Outer left eye corner\n40 30.25 -35\nGnathion\nNaN NaN NaN\n",
    # These name no points.
    "bare.csv": "1.5,-2,3\n40,30.25,-35\nNaN,NaN,NaN\n",
    "numbered.csv": "x1,y1,z1,x2,y2,z2,x3,y3,z3\n1.5,-2,3,40,30.25,-35,NA,NA,NA\n",
    "scaled.tps": "lm3=3\n3 -4 6\n80 60.5 -70\nNA NA NA\nCURVES=1\nPOINTS=1\n0 0 0\nIMAGE=a.jpg\nID=a\nSCALE=0.5\n",
    "york.morphologika": "[Individuals]\n1\n[Landmarks]\n3\n[Dimensions]\n3\n[Names]\na\n[Rawpoints]\n'#1\n"
    "1.5 -2 3\n40 30.25 -35\nNA NA NA\n[Wireframe]\n1 2\n",
    "bu3dfe.bnd": "517\t\t1.5\t-2\t3\r\n9\t\t40\t30.25\t-35\r\n9\t\tNaN\tNaN\tNaN\r\n",
}
UNNAMED = ("bare.csv", "numbered.csv", "scaled.tps", "york.morphologika", "bu3dfe.bnd")
