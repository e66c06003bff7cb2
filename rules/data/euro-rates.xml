<?xml version="1.0" encoding="UTF-8"?>
<gesmes:Envelope xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01" xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">
  <gesmes:subject>Reference rates</gesmes:subject>
  <gesmes:Sender><gesmes:name>European Central Bank</gesmes:name></gesmes:Sender>
  <Cube>
    <Cube time="2026-11-23">
      <Cube currency="USD" rate="1.0939"/>
      <Cube currency="JPY" rate="174.01"/>
      <Cube currency="CZK" rate="24.455"/>
      <Cube currency="DKK" rate="7.4746"/>
      <Cube currency="GBP" rate="0.83673"/>
      <Cube currency="HUF" rate="372.28"/>
      <Cube currency="PLN" rate="4.4588"/>
      <Cube currency="RON" rate="5.3483"/>
      <Cube currency="SEK" rate="11.2375"/>
      <Cube currency="CHF" rate="0.9186"/>
      <Cube currency="ISK" rate="137.20"/>
      <Cube currency="NOK" rate="10.7285"/>
      <Cube currency="TRY" rate="55.3405"/>
      <Cube currency="AUD" rate="1.6532"/>
      <Cube currency="BRL" rate="6.5611"/>
      <Cube currency="CAD" rate="1.5711"/>
      <Cube currency="CNY" rate="7.2905"/>
      <Cube currency="HKD" rate="8.5772"/>
      <Cube currency="IDR" rate="19932.94"/>
      <Cube currency="ILS" rate="3.6643"/>
      <Cube currency="INR" rate="101.6395"/>
      <Cube currency="KRW" rate="1475.51"/>
      <Cube currency="MXN" rate="21.0528"/>
      <Cube currency="MYR" rate="4.5101"/>
      <Cube currency="NZD" rate="2.0079"/>
      <Cube currency="PHP" rate="69.851"/>
      <Cube currency="SGD" rate="1.4124"/>
      <Cube currency="THB" rate="37.242"/>
      <Cube currency="ZAR" rate="19.1513"/>
    </Cube>
  </Cube>
</gesmes:Envelope>
