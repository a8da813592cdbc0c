"""Every log here says 2 m/s at the first frame, and 4 m/s ten minutes later."""

from datetime import datetime, timezone

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.choices import WindUnit
from edge.core.errors import UserError
from edge.formats.wind_file import read_wind
from edge.formats.wind_readings import as_wind

START = datetime(2027, 6, 1, 14, 30)
TOA5 = """"TOA5","Mast","CR1000","7","CR1000.Std.32","CPU:wind.CR1","1","WindTime"
"TIMESTAMP","RECORD","WS_Avg","WS_Max","WindDir_D1_WVT"
"TS","RN","miles/hour","miles/hour","degrees"
"","","Avg","Max","WVc"
"2027-06-01 14:20:00",0,"NAN",7999,0
"2027-06-01 14:30:00",1,4.474,9,210
"2027-06-01 14:40:00",2,8.948,15,200
"2027-06-01 24:00:00",3,"INF",15,200
"""
TWO_ROWS = (
    "\t\tTemp\tWind\tWind\tHi\nDate\tTime\tOut\tSpeed\tDir\tSpeed\n"
    "6/01/27\t2:30p\t20\t7.2\tNW\t20\n6/01/27\t2:35p\t20\t---\t---\t---\n"
    "6/01/27\t2:40p\t20\t14.4\tN\t30\n"
)
TWO_MASTS = "time_s,wind 2 m (m/s),wind 10 m (m/s)\n0,2,5\n600,4,8\n"
LOGS = {
    "plain": "time_s,speed_m_s\n0,2\n600,4\n",
    "typed": 'Mast 3\r\n\r\n"Time (s)";"Speed (m/s)";note\r\n'
    "600;4,000;\r\n5;NA;\r\n0;2,0;gust\r\n;;",
    "marked gaps": "time_s,speed_m_s\n-9,-9999\n0,2\n1,99.9\n2,--.-\n3,\n600,4\n",
    "TOA5": TOA5,
    "with gusts": "Wind log,Date: today\n\nDate & Time,Temp - °C,Avg Wind Speed - km/h,"
    "High Wind Speed - km/h,Wind Run - km,Wind Chill - °C\n"
    "6/1/27 2:30 PM,20,7.2,20,1,19\n6/1/27 2:40 PM,20,14.4,30,2,19\n",
    "zoned and local": "Date,Simple Date,Wind Speed (mph),Avg Wind Speed (10 mins) (mph)\n"
    "2027-06-01T14:40:00-05:00,2027-06-01 14:40,1,8.948\n"
    "2027-06-01T14:30:00-05:00,2027-06-01 14:30,1,4.474\n",
    "units in cells": "Time,Wind,Speed,Gust\n2:30 PM,NW,3.888 kt,9 kt\n2:40 PM,N,7.775 kt,9 kt\n",
    "zone in heading": '#,"Date Time, GMT-05:00","Wind Speed, m/s (S/N: 12)"\n'
    "1,06/01/27 02:30:00 PM,2\n2,06/01/27 02:40:00 PM,4\n",
    "day first": "Datum;Zeit;Wind(km/h);Böe(km/h)\n"
    "01/06/2027;14:30;7,2;9\n01/06/2027;14:40;14,4;20",
    "named month": 'date,windspeedmph\n"June 1, 2027 2:30 pm",4.474\n"June 1, 2027 2:40 pm",8.948',
}


def assert_right(wind):
    assert wind.times_s.tolist() == [0, 600]
    assert wind.speeds_m_s == pytest.approx([2, 4], abs=0.001)


@pytest.fixture
def read(tmp_path):
    def read(text, *options, encoding="utf-8", start=START):
        (tmp_path / "wind.dat").write_bytes(text.encode(encoding))
        return read_wind(tmp_path / "wind.dat", start, *options)

    return read


@pytest.mark.parametrize("name", LOGS)
def test_logs_as_stations_and_people_save_them(read, name):
    assert_right(read(LOGS[name]))


def test_an_old_encoding_in_other_columns_does_no_harm(read):
    assert_right(read(LOGS["with gusts"], encoding="cp1252"))


def test_options_settle_what_a_log_leaves_open(read):
    assert_right(read(TWO_MASTS, "Wind 2 m"))
    assert_right(read(TWO_ROWS, None, WindUnit.km_h))
    assert_right(read("time_s,U\n0,2\n600,4", "u", WindUnit.m_s))


def test_unix_times(read):
    start = START.replace(tzinfo=timezone.utc)
    text = f"timestamp,wind_avg_m_s\n{start.timestamp():.0f},2\n{start.timestamp() + 600},4"
    assert_right(read(text, start=start))


def test_a_workbook_with_dates_and_times_apart(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Date", "Time", "Wind (km/h)"])
    for minute, speed in ((30, 7.2), (40, 14.4)):
        book.active.append([START.date(), START.replace(minute=minute).time(), speed])
    book.save(tmp_path / "wind.xlsx")
    assert_right(read_wind(tmp_path / "wind.xlsx", START))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO_MASTS, "--wind-column, one of 'wind 2 m"),
        (TWO_ROWS, "line 3: 7.2 has no unit; give --wind-unit"),
        (TOA5.replace("WS_Avg", "WS_ms_Avg"), "both m/s and mph"),
        ("time_s,gust (m/s)\n0,1", "wind speeds"),
        ("time,speed_m_s\n02/06/2027 14:30,1", "line 2: .* either way round"),
        ("time,speed_m_s\n2027-06-01T14:30:00Z,1", "time zone"),
        ("time (UTC),speed_m_s\n2027-06-01 14:30,1", "time zone"),
        ("date,speed_m_s\n2027-06-01,1", "time of day"),
        ("time_s,speed_m_s\n0,1,5", "more cells"),
        ("time_s,speed_m_s\n0,3 Bft", "line 2: '3 Bft' is not a wind speed"),
        ("time_s,speed_m_s\n0,-9999", "no readings"),
    ],
)
def test_ambiguous_logs_are_refused(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


@given(st.integers(2, 15), st.integers(0, 14), st.floats(20, 60))
def test_one_spike_is_left_out_wherever_it_falls(count, place, spike):
    readings = [(second, spike if second == place % count else 3) for second in range(count)]
    assert as_wind(readings).speeds_m_s.tolist() == [3] * (count - 1)


def test_gusts_and_a_squall_are_kept():
    speeds = [2, 2, 7, 2, 2, 2, 20, 24, 18, 22, 19]
    assert as_wind(list(enumerate(speeds))).speeds_m_s.tolist() == speeds
