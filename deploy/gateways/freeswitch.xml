<!-- Needs mod_audio_stream and mod_curl. With API keys, add &amp;token=YOUR_API_KEY to both URLs. -->
<extension name="identify-language">
  <condition field="destination_number" expression="^5000$">
    <action application="answer"/>
    <action application="set" data="started=${uuid_audio_stream(${uuid} start ws://127.0.0.1:8080/v1/freeswitch?rate=8000&amp;call_id=${uuid}&amp;languages=en,es mono 8k)}"/>
    <!-- With mod_audio_fork, write uuid_audio_fork in place of uuid_audio_stream. -->
    <action application="playback" data="ivr/ivr-please_state_your_name_and_reason_for_calling.wav"/>
    <!-- FreeSWITCH streams only while an application reads the channel, which curl does not. -->
    <action application="playback" data="silence_stream://5000"/>
    <action application="curl" data="http://127.0.0.1:8080/v1/calls/${uuid}?wait=1&amp;format=text&amp;fallback=en"/>
    <action application="transfer" data="language-${cond(${curl_response_code} == 200 ? ${curl_response_data} : en)} XML default"/>
  </condition>
</extension>
